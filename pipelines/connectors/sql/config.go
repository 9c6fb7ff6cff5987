// Package sql is the sink that writes rows to MySQL, MariaDB, PostgreSQL and SQLite.
//
// A call is one transaction. Its records become rows by the types of the
// table's columns, which each connection looks up: the servers round, cut and
// convert more than they admit, so what does not fit is rejected here.
package sql

import (
	"slices"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/schema"
)

// Sink writes each record as a row of a table.
var Sink = pipelines.DefineAsyncSink(pipelines.Doc{
	Name: "sql",
	Text: "Writes each record as a row of a table in MySQL, MariaDB, PostgreSQL or SQLite. " +
		"Rows are written in order, also across the sinks on one database, in batches of one transaction each, and at least once: with `primary_key`, each write is an idempotent upsert.\n\n" +
		"A value that its column cannot store as it is, such as `1.5` for an integer, `0.125` for two decimal places or milliseconds for a `TIMESTAMP(0)`, " +
		"is a record error, and so is a constraint violation.\n\n" +
		"A database that is down or rejects the credentials is waited for, also at the start. " +
		"A missing database, table, column or partition stops the pipeline, as does an exhausted sequence. " +
		"[Writing to a database](../sql.md) lists what each type of column takes.",
	Example: `sql:
  url: ${DATABASE_URL:-sqlite:shop.db}
  init: CREATE TABLE IF NOT EXISTS orders (id BIGINT PRIMARY KEY, total DECIMAL(12, 2))
  table: orders
  primary_key: [id]
  columns:
    id: key
    total: value.total
  delete_when: value.status == "cancelled"`,
}, build)

type config struct {
	URL        schema.Secret                    `yaml:"url" required:"true" doc:"The database: mysql://USER:PASSWORD@HOST:PORT/NAME, postgres://USER:PASSWORD@HOST:PORT/NAME or sqlite:PATH. PostgreSQL takes libpq's parameters, such as ?sslmode=verify-full, and server settings, such as search_path. MySQL takes tls (true, false, skip-verify, or the default, preferred), tls_ca (a file) and socket."`
	Init       []string                         `yaml:"init" doc:"Statements to run before the first row of every run, so they must be idempotent. They have a connection of their own: a SET does not reach the rows."`
	Table      string                           `yaml:"table" required:"true" doc:"The table, or schema.table. Names are quoted, so they are case-sensitive in PostgreSQL."`
	Columns    []schema.Entry[*expression.Expr] `yaml:"columns" required:"true" doc:"The expression for each column. Nil is NULL; a column that is omitted gets its default."`
	PrimaryKey []string                         `yaml:"primary_key" doc:"The columns of the table's primary key, or of a unique index. With it, a record is an upsert of the row that has its key, and a tombstone deletes that row. For a delete, only these columns are evaluated."`
	DeleteWhen *expression.Expr                 `yaml:"delete_when" doc:"Deletes the record's row when this is true. Needs primary_key."`
	Timeout    time.Duration                    `yaml:"timeout" default:"1m" min:"10ms" doc:"The timeout of one batch, after which the connection counts as lost."`
}

// A table is where rows go, as the pipeline's file describes it.
type table struct {
	// schema is empty for the connection's default.
	schema, name string
	columns      []string
	// key contains indexes of columns.
	key []int
}

func (t *table) String() string { return strings.TrimPrefix(t.schema+"."+t.name, ".") }

// writes reports whether a column that a server has named is one of columns.
func (t *table) writes(column string) bool {
	return slices.ContainsFunc(t.columns, func(own string) bool { return strings.EqualFold(own, column) })
}

func build(b *pipelines.Builder, c *config) (pipelines.AsyncProcessor, error) {
	database, urlErr := parseURL(string(c.URL), b.Path)
	if urlErr != nil {
		urlErr = b.Node.Get("url").Errorf("%w", urlErr)
	}
	t, tableErr := c.table(b.Node)
	if err := schema.Join(urlErr, tableErr, c.DeleteWhen.CheckCondition()); err != nil {
		return nil, err
	}
	return &sink{config: c, id: b.ID, position: b.Node.Position(), table: t, pool: pool{database: database}}, nil
}

func (c *config) table(node *schema.Node) (*table, error) {
	var errs []error
	t := &table{name: c.Table}
	parts := strings.Split(c.Table, ".")
	if len(parts) > 2 || slices.ContainsFunc(parts, isBadName) {
		errs = append(errs, node.Get("table").Errorf("expected a table's name, or schema.table"))
	} else if len(parts) == 2 {
		t.schema, t.name = parts[0], parts[1]
	}
	for _, column := range c.Columns {
		if isBadName(column.Name) {
			errs = append(errs, column.Key.Errorf("expected a column's name"))
		}
		t.columns = append(t.columns, column.Name)
	}
	for _, name := range c.PrimaryKey {
		switch i := slices.Index(t.columns, name); {
		case i < 0:
			errs = append(errs, node.Get("primary_key").Errorf("%q is not one of the columns%s", name, schema.Suggest(name, t.columns)))
		case slices.Contains(t.key, i):
			errs = append(errs, node.Get("primary_key").Errorf("%q is in primary_key twice", name))
		default:
			t.key = append(t.key, i)
		}
	}
	if c.DeleteWhen != nil && len(c.PrimaryKey) == 0 {
		errs = append(errs, node.Get("delete_when").Errorf("delete_when needs primary_key, to find the row"))
	}
	return t, schema.Join(errs...)
}

func isBadName(name string) bool { return name == "" || strings.ContainsRune(name, 0) }
