package sql

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

func (*postgresServer) translateError(err error, l *layout) *rejection {
	cause, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return nil
	}
	category, message := classifyPostgresError(cause, l)
	if category == rowError {
		if column := findPostgresUnwrittenColumn(cause, l); column != "" {
			category, message = setupError, describeUnwrittenColumn(message, column)
		} else {
			message += describePostgresLocation(cause, l.table)
		}
	}
	code := " (SQLSTATE " + cause.Code + ")"
	return &rejection{category: category, redacted: message + code, verbatim: cause.Message + code}
}

// classifyPostgresError goes by the SQLSTATE, and then by its class.
func classifyPostgresError(e *pgconn.PgError, l *layout) (errorCategory, string) {
	switch e.Code {
	case "23505", "23P01":
		if e.SchemaName == "pg_catalog" { // another instance is running init too
			return contentionError, e.Message
		}
		return rowError, duplicateValue
	case "21000": // keys that differ as text are equal to the server; splitting parts them
		return rowError, duplicateValue
	case "23502":
		if e.ColumnName != "" && !l.mayFill(e.ColumnName) {
			return setupError, newMissingDefaultError(e.ColumnName)
		}
		return rowError, missingValue
	case "23001", "23503":
		return rowError, brokenLink
	case "23514":
		if e.Routine == "ExecFindPartition" {
			return setupError, newMissingPartitionError
		}
		return rowError, brokenCheck
	case "2200H": // a sequence is exhausted
		return setupError, e.Message
	case "22003":
		return rowError, outOfRange
	case "22001", "54000", "54001":
		if slices.Contains(postgresCapacityRoutines, e.Routine) {
			return serverError, e.Message
		}
		return rowError, tooLong
	case "22021", "22P05":
		return rowError, "text contains a character that the database cannot store, such as NUL"
	case "42501":
		if e.Routine == "ExecWithCheckOptions" {
			return rowError, rejectedByRule
		}
		return serverError, e.Message
	case "55P03", "55006": // a lock timeout, or an object in use
		return serverError, e.Message
	case "26000", "42P05":
		return setupError, "the server session changed between transactions, behind a connection pooler that was not detected; use its session mode"
	}
	switch class := e.Code[:min(2, len(e.Code))]; {
	case class == "22" || class == "23":
		return rowError, wrongType
	case class == "27" || class == "44" || class == "P0":
		return rowError, rejectedByRule
	case class == "40":
		return contentionError, e.Message
	case class == "08" || class == "25" || class == "28" || class == "53" || class == "57" || class == "58":
		return serverError, e.Message
	case strings.Contains(e.Where, "portal parameter $") || postgresCopyColumn(e, l.table) != "":
		return rowError, wrongType // some types call a bad value a syntax error
	case class == "42" || class == "3D" || class == "3F":
		return setupError, e.Message
	default:
		return setupError, unknownRejection
	}
}

// postgresCapacityRoutines raise program_limit_exceeded when transaction ids or a table's blocks run out.
var postgresCapacityRoutines = []string{"GetNewTransactionId", "GetNewMultiXactId", "mdextend", "mdzeroextend", "ExtendBufferedRelShared"}

// findPostgresUnwrittenColumn returns the column that caused e, if no record can influence it.
func findPostgresUnwrittenColumn(e *pgconn.PgError, l *layout) string {
	switch {
	case e.DataTypeName != "":
		return l.findUnwrittenColumn(l.constraints[domainPrefix+e.DataTypeName])
	case e.ConstraintName != "":
		return l.findUnwrittenColumn(l.constraints[e.ConstraintName])
	case e.Routine == "int84" || e.Routine == "int82":
		// These narrow a bigint. The sink checks its own integers, so this is a sequence that has outgrown its column.
		for _, column := range l.allColumns {
			isNarrow := column.packing == packedInt32 || column.packing == packedInt16
			if isNarrow && column.hasDefault && !l.mayFill(column.name) {
				return column.name
			}
		}
	}
	return ""
}

func describePostgresLocation(e *pgconn.PgError, t *table) string {
	switch column := cmp.Or(e.ColumnName, postgresCopyColumn(e, t)); {
	case e.ConstraintName != "":
		return ", in constraint " + e.ConstraintName
	case column != "":
		return ", in column " + column
	default:
		return ""
	}
}

// postgresCopyColumn looks for the known columns, so that it cannot return a value.
func postgresCopyColumn(e *pgconn.PgError, t *table) string {
	for _, column := range t.columns {
		if strings.Contains(e.Where, ", column "+column+": ") || strings.HasSuffix(e.Where, ", column "+column) {
			return column
		}
	}
	return ""
}
