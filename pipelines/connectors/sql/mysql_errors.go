package sql

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-sql-driver/mysql"
)

func (*mysqlServer) translateError(err error, l *layout) *rejection {
	cause, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return nil
	}
	category, message := classifyMySQLError(cause, l.table)
	if category == rowError {
		if column := findMySQLUnwrittenColumn(cause, l); column != "" {
			category, message = setupError, describeUnwrittenColumn(message, column)
		}
	}
	code := fmt.Sprintf(" (error %d)", cause.Number)
	return &rejection{category: category, redacted: message + code, verbatim: cause.Message + code}
}

// classifyMySQLError goes by the error's number, and then by the class of its SQLSTATE.
func classifyMySQLError(e *mysql.MySQLError, t *table) (errorCategory, string) {
	switch e.Number {
	case 1062, 1586:
		return rowError, duplicateValue + findMySQLIndex(e.Message)
	case 1690:
		if strings.Contains(e.Message, otherRowGuard) {
			return rowError, duplicateValue + ", in a row with another key; if the keys differ only in case or accents, give their column a binary collation"
		}
		return rowError, outOfRange
	case 1048, 1263:
		return rowError, missingValue + findMySQLColumn(e.Message, t)
	case 1216, 1217, 1451, 1452:
		return rowError, brokenLink
	case 3819, 4025: // these name the constraint alone
		return rowError, brokenCheck + ": " + e.Message
	case 167, 1264: // the first is for AUTO_INCREMENT
		return rowError, outOfRange + findMySQLColumn(e.Message, t)
	case 1118, 1406:
		return rowError, tooLong + findMySQLColumn(e.Message, t)
	case 1265, 1267, 1270, 1271, 1292, 1300, 1366, 1411, 3140, 3157, 3988:
		return rowError, wrongType + findMySQLColumn(e.Message, t)
	case 1526:
		return setupError, newMissingPartitionError
	case 1467, 4084: // AUTO_INCREMENT or a sequence is exhausted
		return setupError, e.Message
	case 1369, 1644:
		return rowError, rejectedByRule
	case 1213, 1020, 1412, 1615, 3101: // deadlocks and other conflicts
		return contentionError, e.Message
	case 1044, 1045, 1129, 1130, 1142, 1143, 1227, 1698, 1820, 1862, 3118, 4151, // access
		1040, 1203, 1226, 1461, 3, 1021, 1026, 1030, 1197, 1037, 1038, 1041, 1114, 1135, 1180, 1206, // resources
		1036, 1047, 1290, 1792, 1836, // read-only, as after a fail-over
		1053, 1205, 1317, 1927, 1969, 3024, 4031: // shut down, killed or timed out
		return serverError, e.Message
	case 1364: // a column that is not written has no default
		return setupError, e.Message + "; add it to columns"
	}
	switch string(e.SQLState[:2]) {
	case "22", "23":
		return rowError, wrongType + findMySQLColumn(e.Message, t)
	case "40":
		return contentionError, e.Message
	case "08", "28":
		return serverError, e.Message
	case "42":
		return setupError, e.Message
	default:
		return setupError, unknownRejection
	}
}

// These match the end of a message, or its start, so that a quoted value cannot pass for a name.
var (
	mysqlConstraintName = regexp.MustCompile("' for key '(?:[^']*\\.)?([^'.]*)'$|^(?:Cannot add[^(]*\\(.*, )?CONSTRAINT `(?:[^`]*\\.)?([^`.]*)`|^Check constraint '([^']*)'")
	mysqlColumnName     = regexp.MustCompile("^Column '(.*)' cannot be null$|column (?:'([^']*)'|`[^`]*`\\.`[^`]*`\\.`([^`]*)`) at row \\d+$")
)

// findMySQLUnwrittenColumn returns the column that caused e, if no record can influence it.
func findMySQLUnwrittenColumn(e *mysql.MySQLError, l *layout) string {
	if e.Number == 1644 { // a trigger's own message
		return ""
	}
	if match := mysqlConstraintName.FindStringSubmatch(e.Message); match != nil {
		return l.findUnwrittenColumn(l.constraints[strings.Join(match[1:], "")])
	}
	if match := mysqlColumnName.FindStringSubmatch(e.Message); match != nil {
		return l.findUnwrittenColumn(strings.Join(match[1:], ""))
	}
	return ""
}

// findMySQLIndex finds the index at the end of a message, after the quoted value.
func findMySQLIndex(message string) string {
	const before = "' for key '"
	if i := strings.LastIndex(message, before); i >= 0 && strings.HasSuffix(message, "'") {
		return ", in index " + strings.TrimSuffix(message[i+len(before):], "'")
	}
	return ""
}

// findMySQLColumn looks for the known columns, so that it cannot return a value.
func findMySQLColumn(message string, t *table) string {
	for _, column := range t.columns {
		if strings.Contains(message, "olumn '"+column+"'") || strings.Contains(message, ".`"+column+"` at row") {
			return ", in column " + column
		}
	}
	return ""
}
