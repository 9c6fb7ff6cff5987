package aggregate

import (
	"fmt"
	"strings"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// A function is one of the calls that an aggregate's value may hold.
type function struct {
	name, usage, doc string
	minArgs, maxArgs int
	newAccumulator   func(b binding) accumulator
}

var functions = []function{
	{"count", "count() or count(x)", "The number of records, or of those where `x` is not nil", 0, 1, newCount},
	{"sum", "sum(x)", "The total, or 0 for none. It is exact for integers and decimals while it fits 128 bits, which is 38 digits, and else a float", 1, 1, newSum},
	{"avg", "avg(x)", "The mean, or null for none", 1, 1, newAverage},
	{"min", "min(x)", "The lowest number, time, duration, text or bytes; in a mixture, numbers are below times, and times below text", 1, 1, newMin},
	{"max", "max(x)", "The highest, likewise", 1, 1, newMax},
	{"first", "first(x)", "The earliest value", 1, 1, newFirst},
	{"last", "last(x)", "The latest value", 1, 1, newLast},
	{"count_distinct", "count_distinct(x)", "The exact number of different values, at up to 18 bytes of state for each", 1, 1, newDistinct},
	{"collect", "collect(x)", "All values, as a list", 1, 1, newCollect},
	{"fold", "fold(initial, next)", "`next`, which sees the record and `acc`: its last result, or at first `initial`", 2, 2, newFold},
}

func formatFunctionTable() string {
	var table strings.Builder
	table.WriteString("| Function | Result |\n|---|---|\n")
	for _, f := range functions {
		fmt.Fprintf(&table, "| `%s` | %s |\n", strings.ReplaceAll(f.usage, " or ", "`, `"), f.doc)
	}
	return table.String()
}

// A binding is what one worker's accumulator is made from.
type binding struct {
	scope *expression.Scope
	args  []*expression.Evaluator
	// mapped is set when the result will be put into a JSON object.
	mapped bool
	// eventTime is that of the record being evaluated.
	eventTime *int64
}

// An accumulator holds one function's state for every row of a table.
//
// A record is added in two phases, so that a failure in one accumulator leaves all
// of them unchanged: evaluate in each, and then add in each.
type accumulator interface {
	// evaluate returns the size of what it found, if that can be large.
	evaluate(r *record.Record) (int, error)
	// add accumulates what evaluate found, and returns by about how many bytes
	// the state has grown.
	add(row int, r *record.Record) int
	encode(dst []byte, row int) []byte
	// merge accumulates what encode wrote. It keeps nothing of src.
	merge(row int, src *wire.Reader)
	// getResult may build its value in scratch, or point into the state.
	getResult(scratch []byte, row int) (record.Value, error)

	grow()
	clear(row int)
	reset()
}

// rowStates is the part of an accumulator that only manages rows.
type rowStates[T any] struct{ rows []T }

func (c *rowStates[T]) grow()         { c.rows = append(c.rows, *new(T)) }
func (c *rowStates[T]) clear(row int) { c.rows[row] = *new(T) }

func (c *rowStates[T]) reset() {
	clear(c.rows)
	c.rows = c.rows[:0]
}

// null is the result of a function that saw only nil. It is not a tombstone.
var null = newJSONValue([]byte("null"))

func orNull(v record.Value) record.Value {
	if v.IsNil() {
		return null
	}
	return v
}

func newJSONValue(data []byte) record.Value { return record.Value{Data: data, Format: record.JSON} }
