package sql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// packetOverhead is the size reserved for a packet's content other than values.
const packetOverhead = 256

// The queries take a schema and a table. Those must be constants, or the server opens every table.
const (
	mysqlTable = `SELECT table_schema, table_name, engine, transactions, table_type FROM information_schema.tables
		LEFT JOIN information_schema.engines USING (engine) WHERE table_schema = ? AND table_name = ?`
	mysqlColumns = `SELECT column_name, data_type, column_type, character_maximum_length, numeric_scale, datetime_precision,
		is_nullable, column_default, extra, character_set_name FROM information_schema.columns WHERE table_schema = ? AND table_name = ?`
	mysqlIndexes = `SELECT index_name, column_name, sub_part FROM information_schema.statistics
		WHERE table_schema = ? AND table_name = ? AND non_unique = 0`
	mysqlForeignKeys = `SELECT constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name
		FROM information_schema.key_column_usage WHERE table_schema = ? AND table_name = ? AND referenced_table_name IS NOT NULL ORDER BY ordinal_position`
	mysqlReferences = `SELECT 1 FROM information_schema.referential_constraints WHERE constraint_schema = ? AND referenced_table_name = ?`
	mysqlTriggers   = `SELECT 1 FROM information_schema.triggers WHERE event_object_schema = ? AND event_object_table = ?`
	mariaDBChecks   = `SELECT constraint_name, check_clause FROM information_schema.check_constraints WHERE constraint_schema = ? AND table_name = ?`
)

func (c *mysqlConn) readSignature(ctx context.Context, l *layout) (string, error) {
	rows, err := c.query(ctx, "SHOW COLUMNS FROM "+l.quotedName)
	return fmt.Sprint(rows), err
}

func (c *mysqlConn) describe(ctx context.Context, t *table) (*layout, error) {
	server, err := c.query(ctx, "SELECT DATABASE(), VERSION(), @@max_allowed_packet")
	if err != nil {
		return nil, err
	}
	schema, isMariaDB, packet := cmp.Or(t.schema, server[0][0]), strings.Contains(server[0][1], "MariaDB"), findNumber(server[0][2])
	if schema == "" {
		return nil, newValueError("neither the URL nor the table names a database")
	}
	// queryCatalog does nothing once err is set.
	queryCatalog := func(query string) (rows [][]string) {
		if err == nil {
			rows, err = c.query(ctx, query, schema, t.name)
		}
		return rows
	}
	tables := queryCatalog(mysqlTable)
	if len(tables) == 0 {
		return nil, cmp.Or(err, errNoTable)
	} else if tables[0][3] == "NO" {
		return nil, newValueError("its engine, %s, has no transactions, so a failed batch would leave rows behind; use InnoDB", tables[0][2])
	}
	l := &layout{table: t, dialect: dialect{
		quoteMark: "`", parameter: formatQuestionMark, operand: mysqlOperand, boxes: true, maxParameters: 65535, maxBytes: packet - packetOverhead,
	}}
	l.quotedName, l.hasSideEffects, l.constraints = l.quoteTable(tables[0][0], tables[0][1]), tables[0][4] == "VIEW", map[string]string{}
	l.signature, err = c.readSignature(ctx, l)
	l.hasTriggers, l.isReferenced = len(queryCatalog(mysqlTriggers)) > 0, len(queryCatalog(mysqlReferences)) > 0
	var checks [][]string
	if isMariaDB {
		checks = queryCatalog(mariaDBChecks)
	}
	l.addMySQLColumns(queryCatalog(mysqlColumns), checks)
	indexes, foreignKeys := queryCatalog(mysqlIndexes), queryCatalog(mysqlForeignKeys)
	if err != nil {
		return nil, err
	}
	for _, r := range slices.Concat(checks, indexes, foreignKeys) {
		l.constraints[r[0]] += " " + r[1]
	}
	for _, r := range foreignKeys {
		l.foreignKeys = append(l.foreignKeys, foreignKeyColumn{r[0], r[1], l.quoteTable(r[2], r[3]), r[4]})
	}
	if err = l.resolveColumns(strings.EqualFold); err != nil {
		return nil, err
	}
	l.hasCollatedKey = slices.ContainsFunc(t.key, func(i int) bool { return l.types[i].isCollated })
	if len(t.key) > 0 {
		if l.upsert, err = chooseMySQLUpsert(indexes, t); err != nil {
			return nil, err
		}
	}
	return l, c.checkInsert(ctx, l)
}

// addMySQLColumns takes the rows of mysqlColumns and mariaDBChecks.
func (l *layout) addMySQLColumns(columns, checks [][]string) {
	for _, r := range columns {
		defaultValue, extra := r[7], strings.ToLower(r[8])
		column := foundColumn{
			name: r[0], columnType: mysqlColumn{r[1], r[2], r[3], r[4], r[5], r[9], r[6] == "YES"}.toColumnType(),
			isGenerated: strings.Contains(extra, " generated"),
			hasDefault:  defaultValue != "" && defaultValue != "NULL" || strings.Contains(extra, "auto_increment"),
		}
		// MariaDB's JSON is text with a check.
		if slices.ContainsFunc(checks, func(check []string) bool { return check[1] == "json_valid("+l.quote(column.name)+")" }) {
			column.columnType = columnType{family: jsonFamily}
		}
		l.hasSideEffects = l.hasSideEffects || strings.Contains(defaultValue, "nextval(") || strings.Contains(defaultValue, "sysdate(")
		l.allColumns = append(l.allColumns, column)
	}
}

// findNumber returns 0 for a catalog's NULL.
func findNumber(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// mysqlOperand keeps the server from comparing a number with text as floats,
// by which a delete would take neighbouring rows too.
func mysqlOperand(parameter string, t *columnType) string {
	if t.family == decimalFamily || t.family == integerFamily {
		return fmt.Sprintf("CAST(%s AS DECIMAL(65,%d))", parameter, t.scale)
	}
	return parameter
}

// chooseMySQLUpsert checks that the key has a unique index among rows, those of mysqlIndexes.
// Without one, the server would add a row for every record, and not say so.
func chooseMySQLUpsert(rows [][]string, t *table) (func(*layout) string, error) {
	indexes, prefixed := map[string][]string{}, false
	for _, r := range rows {
		indexes[r[0]] = append(indexes[r[0]], strings.ToLower(r[1]))
		prefixed = prefixed || r[2] != ""
	}
	var key []string
	for _, i := range t.key {
		key = append(key, strings.ToLower(t.columns[i]))
	}
	slices.Sort(key)
	for _, columns := range indexes {
		if slices.Sort(columns); slices.Equal(columns, key) {
			return func(l *layout) string { return onDuplicateKey(l, len(indexes) > 1 || prefixed || l.hasCollatedKey) }, nil
		}
	}
	return nil, newValueError("it has no primary key or unique index on exactly the columns of primary_key")
}

func (l *layout) getBinaryKeyColumn(k int) string { return l.castKeyToBinary(k, l.keyColumn(k)) }

// castKeyToBinary makes an expression for key column k compare by its UTF-8 bytes, if it is text.
func (l *layout) castKeyToBinary(k int, expression string) string {
	if !l.types[l.key[k]].isCollated {
		return expression
	}
	return "CAST(CONVERT(" + expression + " USING utf8mb4) AS BINARY)"
}

// otherRowGuard starts an expression that overflows if 1 is added to it. The
// server's error quotes it.
const otherRowGuard = "18446744073709551615 +"

// onDuplicateKey writes the upsert. The server applies it on a clash in any
// unique index, by its collation, and so may pick a row with another key. If it can, a guard makes
// that an error, by overflow because an expression has no other way to fail.
func onDuplicateKey(l *layout, guarded bool) string {
	newValue := func(column string) string { return "VALUES(" + column + ")" }
	updates, first := l.updates(newValue), l.keyColumn(0)
	if guarded {
		sameKey := join(len(l.key), " AND ", func(k int) string {
			return l.getBinaryKeyColumn(k) + "<=>" + l.castKeyToBinary(k, newValue(l.keyColumn(k)))
		})
		updates = slices.Insert(updates, 0, fmt.Sprintf("%[1]s=IF(%s (NOT (%s)), %[1]s, %[1]s)", first, otherRowGuard, sameKey))
	} else if len(updates) == 0 {
		updates = []string{first + "=" + first}
	}
	return "ON DUPLICATE KEY UPDATE " + strings.Join(updates, ",")
}
