package sql

import (
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/schema"
)

// A layout is a table as one connection found it, and how to write to it.
type layout struct {
	*table
	tableInfo
	// types has one for each of the table's columns.
	types []columnType
	dialect
	// canCopy is set when rows can be written to PostgreSQL with COPY, the fastest method.
	canCopy bool
	// hasCollatedKey is set if different keys may be equal in the server's collation. A
	// delete then has its parameters twice.
	hasCollatedKey bool
}

// A dialect is what differs between the statements of the databases.
type dialect struct {
	quoteMark string
	// parameter writes the nth one, from 1.
	parameter func(n int) string
	// operand wraps a parameter that is compared with a column, unless it is nil.
	operand func(parameter string, t *columnType) string
	// upsert writes what follows the values of an insert, given a key.
	upsert func(l *layout) string
	// boxes is set when the driver takes each value in an interface.
	boxes bool
	// The limits of one statement.
	maxParameters, maxBytes int
}

var errNoTable = newValueError("it does not exist, or this user may not see it; init can create it")

// resolveColumns finds the columns to write among those that the table has.
func (l *layout) resolveColumns(sameName func(a, b string) bool) error {
	if len(l.allColumns) == 0 {
		return errNoTable
	}
	var names []string
	for _, column := range l.allColumns {
		names = append(names, column.name)
	}
	for _, name := range l.columns {
		i := slices.IndexFunc(names, func(other string) bool { return sameName(name, other) })
		if i < 0 {
			return newValueError("it has no column %q%s", name, schema.Suggest(name, names))
		}
		l.types = append(l.types, l.allColumns[i].columnType)
	}
	return nil
}

// A statementShape is all that the text of a statement depends on.
type statementShape struct {
	layout *layout
	delete bool
	rows   int
}

// splitRows cuts rows into those of one statement each, keeping their order. Their
// counts are powers of two, so that a few prepared statements serve every batch.
func splitRows(rows []row) iter.Seq2[statementShape, []row] {
	return func(yield func(statementShape, []row) bool) {
		for len(rows) > 0 {
			first, l := &rows[0], rows[0].layout
			most := min(len(rows), l.maxParameters/len(first.cells))
			maxBytes := l.maxBytes
			if first.delete && l.hasCollatedKey {
				maxBytes /= 2
			}
			n, size := 1, first.size
			for ; n < most && rows[n].layout == l && rows[n].delete == first.delete && size+rows[n].size <= maxBytes; n++ {
				size += rows[n].size
			}
			n = 1 << (bits.Len(uint(n)) - 1)
			if !yield(statementShape{layout: l, delete: first.delete, rows: n}, rows[:n]) {
				return
			}
			rows = rows[n:]
		}
	}
}

// buildSQL returns the statement, whose parameters are the rows' cells.
func (s statementShape) buildSQL() string {
	l, n := s.layout, 0
	next := func() string { n++; return l.parameter(n) }
	if s.delete {
		condition := l.matching(s.rows, next, l.keyColumn)
		if l.hasCollatedKey {
			// The first condition uses the index, and the second spares a key that differs in case.
			condition = "(" + condition + ") AND (" + l.matching(s.rows, next, l.getBinaryKeyColumn) + ")"
		}
		return "DELETE FROM " + l.quotedName + " WHERE " + condition
	}
	values := join(s.rows, ",", func(int) string {
		return "(" + join(len(l.columns), ",", func(i int) string { return next() + l.types[i].cast }) + ")"
	})
	insert := "INSERT INTO " + l.target() + " VALUES " + values
	if len(l.key) == 0 {
		return insert
	}
	return insert + " " + l.upsert(l)
}

func (l *layout) matching(rows int, next func() string, keyColumn func(k int) string) string {
	operand := func(k int) string {
		if l.operand == nil {
			return next() + l.types[l.key[k]].cast
		}
		return l.operand(next(), &l.types[l.key[k]])
	}
	if len(l.key) == 1 {
		return keyColumn(0) + " IN (" + join(rows, ",", func(int) string { return operand(0) }) + ")"
	}
	return join(rows, " OR ", func(int) string {
		return join(len(l.key), " AND ", func(k int) string { return keyColumn(k) + "=" + operand(k) })
	})
}

// onConflict is the upsert of PostgreSQL and SQLite.
func onConflict(l *layout) string {
	clause := "ON CONFLICT (" + join(len(l.key), ",", l.keyColumn) + ") DO "
	updates := l.updates(func(column string) string { return "excluded." + column })
	if len(updates) == 0 {
		return clause + "NOTHING"
	}
	return clause + "UPDATE SET " + strings.Join(updates, ",")
}

// updates returns an assignment for each column outside the key.
func (l *layout) updates(newValue func(column string) string) []string {
	var assignments []string
	for i := range l.columns {
		if !slices.Contains(l.key, i) {
			assignments = append(assignments, l.column(i)+"="+newValue(l.column(i)))
		}
	}
	return assignments
}

// target returns the table with its list of columns.
func (l *layout) target() string {
	return l.quotedName + " (" + join(len(l.columns), ",", l.column) + ")"
}

func (l *layout) column(i int) string    { return l.quote(l.columns[i]) }
func (l *layout) keyColumn(k int) string { return l.column(l.key[k]) }

func (d *dialect) quoteTable(schema, name string) string {
	if schema == "" {
		return d.quote(name)
	}
	return d.quote(schema) + "." + d.quote(name)
}

func (d *dialect) quote(name string) string {
	return d.quoteMark + strings.ReplaceAll(name, d.quoteMark, d.quoteMark+d.quoteMark) + d.quoteMark
}

func join(n int, separator string, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, separator)
}
