package sql

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

var postgresDialect = dialect{
	quoteMark: `"`, upsert: onConflict, maxParameters: 65535,
	parameter: func(n int) string { return "$" + strconv.Itoa(n) },
	maxBytes:  500_000_000, // a message contains 1 GiB, and escapes may double a value
}

// The queries take the table's quoted name.
const (
	// postgresTable returns the schema and name; whether COPY does what INSERT would; the fields of
	// a tableInfo; and whether row security rejects every row. A side effect is also a
	// default or a check that uses a user's function or another table's sequence.
	postgresTable = `SELECT n.nspname, c.relname,
		c.relkind IN ('r', 'p') AND NOT c.relrowsecurity AND NOT c.relhasrules,
		EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal),
		c.relkind NOT IN ('r', 'p') OR c.relrowsecurity OR c.relhasrules
			OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)
			OR EXISTS (SELECT FROM pg_attrdef WHERE adrelid = c.oid AND pg_get_expr(adbin, adrelid) LIKE '%clock_timestamp%')
			OR EXISTS (SELECT FROM pg_depend d
				WHERE (d.classid, d.objid) IN (SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = c.oid
					UNION ALL SELECT tableoid, oid FROM pg_constraint WHERE conrelid = c.oid AND contype = 'c')
				AND (d.refclassid = 'pg_proc'::regclass OR d.refclassid = c.tableoid AND d.refobjid <> c.oid AND NOT EXISTS (
					SELECT FROM pg_depend o WHERE o.classid = c.tableoid AND o.objid = d.refobjid AND o.refobjid = c.oid))),
		EXISTS (SELECT FROM pg_constraint WHERE confrelid = c.oid),
		row_security_active(c.oid) AND NOT EXISTS (SELECT FROM pg_policy p, unnest(p.polroles) r
			WHERE polrelid = c.oid AND polpermissive AND polcmd IN ('*', 'a') AND CASE WHEN r = 0 THEN true ELSE pg_has_role(r, 'USAGE') END)
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = to_regclass($1)`

	// postgresColumns follows domains and one level of array down to a base type.
	postgresColumns = `WITH RECURSIVE chain (attnum, type, modifier, is_array, depth) AS (
			SELECT attnum, atttypid, atttypmod, false, 0 FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
		UNION ALL
			SELECT attnum, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END, greatest(modifier, t.typtypmod), is_array OR t.typtype <> 'd', depth + 1
			FROM chain JOIN pg_type t ON t.oid = type WHERE t.typtype = 'd' OR t.typinput = 'array_in'::regproc AND NOT is_array)
	SELECT DISTINCT ON (a.attnum) a.attname, CASE t.typtype WHEN 'e' THEN 'anyenum' ELSE t.typname END,
		CASE t.typname WHEN 'money' THEN scale(1::money::numeric) ELSE modifier END, is_array,
		coalesce(to_jsonb(a) ->> 'attgenerated', '') <> '', a.atthasdef OR a.attidentity <> '', (SELECT typname FROM pg_type WHERE oid = a.atttypid AND typtype = 'd')
	FROM chain JOIN pg_type t ON t.oid = type JOIN pg_attribute a ON a.attrelid = to_regclass($1) AND a.attnum = chain.attnum
	ORDER BY a.attnum, depth DESC`

	// postgresConstraints returns each check, foreign key or unique index with one of its columns, or with
	// text that has them all; and for a foreign key the referenced schema, table and column.
	postgresConstraints = `SELECT conname, a.attname::text, n.nspname, c.relname, f.attname, k.position
		FROM pg_constraint CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY k (own, referenced, position)
		JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = k.own LEFT JOIN pg_attribute f ON f.attrelid = confrelid AND f.attnum = k.referenced
		LEFT JOIN pg_class c ON c.oid = confrelid LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE conrelid = to_regclass($1) AND contype IN ('c', 'f') AND confrelid <> conrelid
	UNION ALL SELECT relname, substring(pg_get_indexdef(indexrelid) FROM '[(].*'), NULL, NULL, NULL, 0 FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
		WHERE indrelid = to_regclass($1) AND indisunique
	ORDER BY position`

	postgresSignature = `SELECT attname, atttypid, atttypmod FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 ORDER BY attnum`
)

func (c *postgresConn) readSignature(ctx context.Context, l *layout) (string, error) {
	rows, err := c.query(ctx, postgresSignature, l.quotedName)
	return fmt.Sprint(rows), err
}

// describe runs in a transaction, since behind a pooler only that has the URL's settings.
// After an error the caller closes the connection.
func (c *postgresConn) describe(ctx context.Context, t *table) (*layout, error) {
	if err := c.begin(ctx); err != nil {
		return nil, err
	}
	tables, err := c.query(ctx, postgresTable, postgresDialect.quoteTable(t.schema, t.name))
	if err != nil {
		return nil, err
	} else if len(tables) == 0 {
		return nil, errNoTable
	}
	r := tables[0]
	if r[6] == "t" {
		return nil, newValueError("it has row security, and no policy lets this user insert; create one")
	}
	l := &layout{table: t, dialect: postgresDialect, canCopy: len(t.key) == 0 && r[2] == "t", tableInfo: tableInfo{
		quotedName: postgresDialect.quoteTable(r[0], r[1]), hasTriggers: r[3] == "t", hasSideEffects: r[4] == "t", isReferenced: r[5] == "t",
	}}
	if l.signature, err = c.readSignature(ctx, l); err != nil {
		return nil, err
	}
	if err = c.readDefinition(ctx, l); err != nil {
		return nil, err
	}
	if err = l.resolveColumns(func(a, b string) bool { return a == b }); err != nil {
		return nil, err
	}
	// Only planning finds out that the key has no unique index.
	explain := "EXPLAIN " + statementShape{layout: l, rows: 1}.buildSQL()
	_, err = c.conn.ExecParams(ctx, explain, make([][]byte, len(t.columns)), nil, nil, nil).Close()
	// In class 23, a domain has rejected the NULL that stood in for a value.
	if cause, ok := errors.AsType[*pgconn.PgError](err); err != nil && (!ok || !strings.HasPrefix(cause.Code, "23")) {
		return nil, err
	}
	return l, c.exec(ctx, "ROLLBACK")
}

// readDefinition sets the columns and constraints of l.
func (c *postgresConn) readDefinition(ctx context.Context, l *layout) error {
	columns, err := c.query(ctx, postgresColumns, l.quotedName)
	if err != nil {
		return err
	}
	l.constraints = map[string]string{}
	for _, r := range columns {
		column := foundColumn{name: r[0], columnType: postgresType(r[1], findNumber(r[2])), isGenerated: r[4] == "t", hasDefault: r[5] == "t"}
		if r[3] == "t" {
			cast := strings.NewReplacer("numeric", "numeric[]", "money", "money[]").Replace(column.cast)
			column.columnType = columnType{family: arrayFamily, item: new(column.columnType), cast: cast}
		}
		l.canCopy = l.canCopy && (column.cast == "" || !l.writes(column.name))
		l.allColumns = append(l.allColumns, column)
		if domain := r[6]; domain != "" {
			l.constraints[domainPrefix+domain] += " " + column.name
			l.canCopy = l.canCopy && (column.hasDefault || l.writes(column.name)) // COPY does not check the NULL of an omitted column
		}
	}
	constraints, err := c.query(ctx, postgresConstraints, l.quotedName)
	for _, r := range constraints {
		if l.constraints[r[0]] += " " + r[1]; r[3] != "" {
			l.foreignKeys = append(l.foreignKeys, foreignKeyColumn{r[0], r[1], l.quoteTable(r[2], r[3]), r[4]})
		}
	}
	return err
}

// domainPrefix keeps the names of domains apart from those of constraints.
const domainPrefix = "\x00"
