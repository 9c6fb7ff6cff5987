package sql

import (
	"context"
	"errors"
	"fmt"

	"github.com/pipectl/pipectl/pipelines"
)

// An errorCategory identifies what has to change for a statement to succeed.
type errorCategory int

const (
	// setupError is caused by the pipeline's file or the table. It is also the category of
	// unknown errors, since stopping loses nothing.
	setupError errorCategory = iota
	rowError
	// contentionError is caused by another transaction.
	contentionError
	serverError
)

// A rejection is an error of a server, in two wordings, because servers quote the
// values that they reject.
type rejection struct {
	category errorCategory
	// redacted contains nothing of any row.
	redacted string
	verbatim string
}

// newValueError is the error for a table or a setting with which no row can be written.
func newValueError(format string, args ...any) error {
	return pipelines.Fatal(fmt.Errorf(format, args...))
}

// classifyWriteError marks an error from writing rows with its class for the engine.
func classifyWriteError(d database, l *layout, err error) error {
	switch r := d.translateError(err, l); {
	case r == nil:
		return classifyUnreachable(d, err)
	case r.category == rowError:
		return errors.New(r.redacted) // whoever sent a job may read this, so it names no database
	default:
		return r.category.classify(fmt.Errorf("%s: %s", d, r.redacted))
	}
}

// classifyConnectError is markWriting for when no row has been sent yet.
func classifyConnectError(d database, stage string, err error) error {
	r := d.translateError(err, &layout{table: &table{}})
	if r == nil {
		return classifyUnreachable(d, fmt.Errorf("%s: %w", stage, err))
	}
	err = fmt.Errorf("%s: %s: %s", d, stage, r.verbatim)
	if r.category == setupError || r.category == rowError {
		return pipelines.Fatal(err)
	}
	return pipelines.Outage(err)
}

func classifyUnreachable(d database, err error) error {
	switch {
	case pipelines.ClassOf(err) != pipelines.Unclassified:
		return fmt.Errorf("%s: %w", d, err)
	case errors.Is(err, context.DeadlineExceeded):
		return pipelines.Outage(fmt.Errorf("%s timed out", d))
	default:
		return pipelines.Outage(fmt.Errorf("%s cannot be reached: %w", d, err))
	}
}

func (b errorCategory) classify(err error) error {
	switch b {
	case contentionError:
		return pipelines.Transient(err)
	case serverError:
		return pipelines.Outage(err)
	default:
		return pipelines.Fatal(err)
	}
}

// What is wrong with a row, in the same words for every server.
const (
	duplicateValue = "the row violates a unique constraint"
	missingValue   = "the row violates a not-null constraint"
	brokenLink     = "the row violates a foreign key"
	brokenCheck    = "the row violates a check constraint"
	outOfRange     = "a number is out of range"
	tooLong        = "a value is too long"
	wrongType      = "a value does not fit its column's type"
	rejectedByRule = "a trigger or a policy rejected the row"
)

// The server's wording of an error that is not understood may quote a row.
const unknownRejection = "the server rejected the statement; its message is withheld, as it may quote a row"

// describeUnwrittenColumn is the message for a problem that no record can have caused.
func describeUnwrittenColumn(problem, column string) string {
	return fmt.Sprintf("%s, in column %q, which the sink does not write: fix its default or its sequence, or add it to columns", problem, column)
}

const newMissingPartitionError = "the table has no partition for a row; create one"

func newMissingDefaultError(name string) string {
	return fmt.Sprintf("the column %q needs a value and has no default: add it to columns", name)
}
