package stage

import (
	"fmt"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/plan"
)

// An ErrorHandler decides what becomes of failed records. Any stage may call it.
type ErrorHandler interface {
	HandleRecordError(at *plan.Operation, r *record.Record, cause error) ErrorAction
	// Halt stops the task before a failed record. After nil, the stage passes on what came
	// before that record; an error ends the attempt.
	Halt(failure *RecordError, at *plan.Stage) error
	// HaltsAt reports whether a record error of r at an operation would halt the task.
	HaltsAt(at *plan.Operation, r *record.Record) bool
	// GetMaxAttempts returns those after which a transient error becomes a record error.
	GetMaxAttempts(at *plan.Operation, r *record.Record) int
}

// An ErrorAction is what becomes of a failed record. At most one field is set, and with
// none the record is dropped.
type ErrorAction struct {
	DeadLetter *record.Record
	// Substitute goes on in place of the record.
	Substitute *record.Record
	Halt       *RecordError
}

// A RecordError is the failure of one record.
type RecordError struct {
	Component pipelines.ComponentInfo
	Position  record.Position
	Cause     error
	// PartlyDelivered is set when other records from the same input may have gone on already.
	PartlyDelivered bool
}

func (e *RecordError) Error() string {
	return fmt.Sprintf("%s: %s %s failed on the record at %s: %v", e.Component.Position, e.Component.Role, e.Component.ID, e.Position.Location(), e.Cause)
}

func (e *RecordError) Unwrap() error { return e.Cause }
