package sql

import (
	"regexp"
	"slices"
)

// A tableInfo is a table's definition in the database's catalog.
type tableInfo struct {
	// quotedName has the schema too, so it does not depend on the connection's defaults.
	quotedName string
	// signature changes when a column does.
	signature  string
	allColumns []foundColumn
	// constraints maps names to text that mentions the constrained columns.
	constraints map[string]string
	hasTriggers bool
	// hasSideEffects is set if a write may use other objects by other means than
	// triggers and foreign keys, as with a view, a rule or a shared sequence.
	hasSideEffects bool
	// foreignKeys has the columns of each key in order.
	foreignKeys  []foreignKeyColumn
	isReferenced bool
}

type foreignKeyColumn struct {
	// name is the key's, and referencedTable a quotedName.
	name, column, referencedTable, referencedColumn string
}

// A foundColumn is one that the table has, whether or not it is written.
type foundColumn struct {
	name string
	// isGenerated is set if it is computed from the row's other columns.
	isGenerated, hasDefault bool
	columnType
}

// isOpaque reports whether a write to t may read or change any table.
func (t *tableInfo) isOpaque() bool { return t.hasTriggers || t.hasSideEffects }

// affects reports whether a write to t may change the outcome of a write to other.
func (t *tableInfo) affects(other *layout) bool {
	mayCascade := t.isReferenced && (other.isReferenced || len(other.foreignKeys) > 0)
	return t.quotedName == other.quotedName || t.isOpaque() || mayCascade ||
		slices.ContainsFunc(other.foreignKeys, func(k foreignKeyColumn) bool { return k.referencedTable == t.quotedName })
}

// findUnwrittenColumn returns a column that text mentions, provided that no record
// can influence any that it mentions. Otherwise it returns "".
func (l *layout) findUnwrittenColumn(text string) (name string) {
	for _, column := range l.allColumns {
		if !regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(column.name) + `($|\W)`).MatchString(text) {
			continue
		}
		if l.writes(column.name) || column.isGenerated || l.hasTriggers && !column.hasDefault {
			return ""
		}
		name = column.name
	}
	return name
}

// mayFill reports whether a record can supply the value of a column that a server has named.
func (l *layout) mayFill(name string) bool {
	return l.writes(name) || slices.ContainsFunc(l.allColumns, func(c foundColumn) bool { return c.name == name && c.isGenerated })
}
