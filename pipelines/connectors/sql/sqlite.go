package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var sqliteDialect = dialect{quoteMark: `"`, parameter: formatQuestionMark, upsert: onConflict, boxes: true, maxParameters: 32766, maxBytes: 1_000_000_000}

// A sqliteFile is the path of a database.
type sqliteFile string

func newSQLite(path string, resolve func(string) string) (database, error) {
	path = strings.TrimPrefix(path, "//")
	if path == "" || path == ":memory:" || strings.Contains(path, "?") {
		return nil, errors.New("expected the path of a file, with no parameters, such as sqlite:data.db")
	}
	return sqliteFile(resolve(path)), nil
}

func (f sqliteFile) String() string { return "sqlite:" + string(f) }

func (f sqliteFile) getEndpoint() endpoint {
	return endpoint{name: filepath.Clean(string(f)), login: "sqlite"}
}

func (f sqliteFile) connect(ctx context.Context) (connection, error) {
	settings := "PRAGMA busy_timeout=5000; PRAGMA foreign_keys=ON; PRAGMA synchronous=EXTRA;"
	if _, err := os.Stat(string(f)); errors.Is(err, fs.ErrNotExist) {
		// Readers then do not hold the sink up. The mode is stored in the file, so
		// that of an existing one is left to its owner.
		settings += "PRAGMA journal_mode=WAL;"
		if err := os.MkdirAll(filepath.Dir(string(f)), 0o777); err != nil {
			return nil, newValueError("%w", err)
		}
	}
	conn, err := (&sqlite.Driver{}).Open("file:" + url.PathEscape(filepath.ToSlash(string(f))))
	if err != nil {
		return nil, err
	}
	return setUp(ctx, &sqliteConn{newDriverConn(conn), string(f)}, settings)
}

type sqliteConn struct {
	driverConn
	path string
}

func (c *sqliteConn) readIdentity(context.Context) (serverID, role string, err error) {
	if serverID, err = filepath.Abs(c.path); err == nil {
		serverID, err = filepath.EvalSymlinks(serverID)
	}
	return serverID, "", err
}

// The queries take a table and its schema.
const (
	sqliteColumns = "SELECT name, upper(type), hidden IN (2, 3), dflt_value IS NOT NULL OR pk FROM pragma_table_xinfo(?1, ?2)"
	sqliteTable   = `SELECT type <> 'table', strict,
		EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE),
		EXISTS (SELECT 1 FROM sqlite_schema s, pragma_foreign_key_list(s.name) k WHERE s.type = 'table' AND k."table" = ?1 COLLATE NOCASE)
		FROM pragma_table_list(?1) WHERE schema = ?2 COLLATE NOCASE`
	sqliteForeignKeys = `SELECT id, "from", lower("table"), coalesce("to", (SELECT name FROM pragma_table_info(k."table", ?2) WHERE pk = k.seq + 1))
		FROM pragma_foreign_key_list(?1, ?2) k ORDER BY seq`
)

func (c *sqliteConn) readSignature(ctx context.Context, l *layout) (string, error) {
	rows, err := c.query(ctx, sqliteColumns, l.name, cmp.Or(l.schema, "main"))
	return fmt.Sprint(rows), err
}

func (c *sqliteConn) describe(ctx context.Context, t *table) (_ *layout, err error) {
	// queryCatalog does nothing once err is set.
	queryCatalog := func(query string) (rows [][]string) {
		if err == nil {
			rows, err = c.query(ctx, query, t.name, cmp.Or(t.schema, "main"))
		}
		return rows
	}
	columns, tables, foreignKeys := queryCatalog(sqliteColumns), queryCatalog(sqliteTable), queryCatalog(sqliteForeignKeys)
	if err != nil || len(tables) == 0 {
		return nil, cmp.Or(err, errNoTable)
	}
	l := &layout{table: t, dialect: sqliteDialect, tableInfo: tableInfo{
		quotedName: sqliteDialect.quote(foldASCII(t.name)), signature: fmt.Sprint(columns), constraints: map[string]string{},
		hasSideEffects: tables[0][0] == "1", hasTriggers: tables[0][2] == "1", isReferenced: tables[0][3] == "1",
	}}
	for _, r := range columns {
		l.allColumns = append(l.allColumns, foundColumn{name: r[0], columnType: sqliteType(r[1], tables[0][1] == "1"), isGenerated: r[2] == "1", hasDefault: r[3] == "1"})
	}
	for _, r := range foreignKeys {
		l.foreignKeys = append(l.foreignKeys, foreignKeyColumn{r[0], r[1], l.quote(r[2]), r[3]})
		l.constraints[sqliteForeignKey] += " " + r[1]
	}
	if err = l.resolveColumns(strings.EqualFold); err != nil {
		return nil, err
	}
	return l, c.checkInsert(ctx, l)
}

// sqliteForeignKey represents all foreign keys of a table: SQLite does not report which one failed.
const sqliteForeignKey = "FOREIGN KEY"

// foldASCII lowers the letters whose case SQLite ignores in a name.
func foldASCII(name string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		return r
	}, name)
}

// sqliteType follows SQLite's rules for a column's affinity, in their order, and then
// the usual meaning of the type name.
func sqliteType(declared string, isStrict bool) columnType {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(declared, word) })
	}
	switch {
	case has("INT"):
		return columnType{family: integerFamily, numeric: true}
	case has("CHAR", "CLOB", "TEXT"):
		return columnType{family: textFamily}
	case has("BLOB", "BINARY", "BYTEA"):
		return columnType{family: binaryFamily}
	case declared == "" || declared == "ANY" && isStrict:
		return columnType{family: untypedFamily, allowsInfinity: true} // SQLite stores NaN as NULL
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // SQLite looks for these letters.
		return columnType{family: floatFamily, allowsInfinity: true}
	case has("BOOL"):
		return columnType{family: booleanFamily}
	case has("DATETIME", "TIMESTAMP"):
		return columnType{family: timestampFamily, resolution: time.Nanosecond, timeLayout: time.RFC3339Nano}
	case has("DATE"):
		return columnType{family: dateFamily}
	case has("DEC", "NUM"):
		return columnType{family: decimalFamily, numeric: true}
	case declared == "ANY": // which has numeric affinity outside a STRICT table
		return columnType{family: untypedFamily, allowsInfinity: true, numeric: true}
	case has("JSON"):
		return columnType{family: jsonFamily, numeric: true}
	default:
		return columnType{family: textFamily, numeric: true}
	}
}

// translateError passes most messages on: SQLite names constraints, and not values.
func (sqliteFile) translateError(err error, l *layout) *rejection {
	cause, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return nil
	}
	message := strings.TrimPrefix(cause.Error(), "constraint failed: ")
	r := &rejection{redacted: message, verbatim: message}
	switch cause.Code() & 0xff {
	case sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG:
		r.category = rowError
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR,
		sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_INTERRUPT, sqlite3.SQLITE_PROTOCOL:
		r.category = serverError
	}
	// The detail is a list of table.column, or a check's name or expression.
	_, detail, _ := strings.Cut(message[:max(0, strings.LastIndex(message, " ("))], "constraint failed: ")
	var problem, unwritten string
	switch cause.Code() {
	case sqlite3.SQLITE_CONSTRAINT_TRIGGER:
		r.redacted = rejectedByRule
	case sqlite3.SQLITE_CONSTRAINT_NOTNULL:
		if column := detail[strings.LastIndex(detail, ".")+1:]; !l.mayFill(column) {
			r.category, r.redacted = setupError, newMissingDefaultError(column)
		}
	case sqlite3.SQLITE_CONSTRAINT_UNIQUE, sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY:
		problem, unwritten = duplicateValue, l.findUnwrittenColumn(detail)
	case sqlite3.SQLITE_CONSTRAINT_CHECK:
		problem, unwritten = brokenCheck, l.findUnwrittenColumn(detail)
	case sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY:
		if !l.isReferenced && !l.hasTriggers { // or else it may be another table's
			problem, unwritten = brokenLink, l.findUnwrittenColumn(l.constraints[sqliteForeignKey])
		}
	default:
		if strings.Contains(message, "malformed JSON") {
			r.category, r.redacted = rowError, wrongType
		}
	}
	if unwritten != "" {
		r.category, r.redacted = setupError, describeUnwrittenColumn(problem, unwritten)
	}
	return r
}
