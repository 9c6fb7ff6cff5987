package sql

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

const (
	// chunkRows is how many rows are encoded at a time, and the most in a
	// statement. Longer statements are no faster.
	chunkRows = 256
	// cellOverhead covers a number, and what a protocol adds to any value.
	cellOverhead = 32
)

var (
	errNilKey   = errors.New("it is part of primary_key, and cannot be nil")
	errNilValue = errors.New(missingValue)
)

// A row is what one record does to the table.
type row struct {
	layout *layout
	// cells has a value for each column or, for a delete, for each of the key's.
	cells  []cell
	delete bool
	// size is at least what the cells take in a message to the server.
	size int
}

// An encoder turns the records of one call after another into rows.
type encoder struct {
	// sinks has one for each sink of the group.
	sinks          []sinkEncoder
	maxColumnCount int

	// These are reused by the next call.
	rows  []row
	cells []cell
	// spare is the part of cells that no row of this call has.
	spare []cell
}

// A sinkEncoder has the expressions of one sink.
type sinkEncoder struct {
	arena      *record.Arena
	values     []*expression.Evaluator
	deleteWhen *expression.Evaluator
	// all contains the index of each column, and keyed whether it is part of the key.
	all   []int
	keyed []bool
}

func newEncoder(group sinkGroup, scope *expression.Scope) *encoder {
	e := &encoder{maxColumnCount: group.getMaxColumnCount()}
	for _, s := range group {
		own := sinkEncoder{arena: &scope.Arena}
		for i, column := range s.Columns {
			own.values = append(own.values, column.Value.Bind(scope))
			own.all = append(own.all, i)
			own.keyed = append(own.keyed, slices.Contains(s.table.key, i))
		}
		if s.DeleteWhen != nil {
			own.deleteWhen = s.DeleteWhen.Bind(scope)
		}
		e.sinks = append(e.sinks, own)
	}
	return e
}

// chunks yields the call's rows, and sets its results as if they were written.
// Later chunks are encoded while the database works on the earlier ones, by a
// goroutine that ends with the loop.
func (e *encoder) chunks(call *pipelines.Call, layouts []*layout) iter.Seq[[]row] {
	return func(yield func([]row) bool) {
		if len(call.Records) <= chunkRows {
			e.encodeCall(call, layouts, yield)
			return
		}
		ready := make(chan []row, len(call.Records)/chunkRows+1)
		var unwanted atomic.Bool
		go func() {
			defer close(ready)
			e.encodeCall(call, layouts, func(chunk []row) bool {
				ready <- chunk
				return !unwanted.Load()
			})
		}()
		for chunk := range ready {
			if !unwanted.Load() && !yield(chunk) {
				unwanted.Store(true)
			}
		}
	}
}

func (e *encoder) encodeCall(call *pipelines.Call, layouts []*layout, yield func([]row) bool) {
	e.rows = slices.Grow(e.rows[:0], len(call.Records))
	e.cells = slices.Grow(e.cells[:0], len(call.Records)*e.maxColumnCount)
	e.spare = e.cells[:cap(e.cells)]
	chunk := e.rows
	for i, index := range call.SinkIndexes {
		encoded, err := e.sinks[index].encode(&call.Records[i], layouts[index], e.spare)
		if err != nil {
			if call.Fail(i, err) {
				break
			}
			continue
		}
		call.Pass(i)
		e.spare = e.spare[len(encoded.cells):]
		if chunk = append(chunk, encoded); len(chunk) == chunkRows {
			if !yield(chunk) {
				return
			}
			chunk = chunk[chunkRows:]
		}
	}
	if len(chunk) > 0 {
		yield(chunk)
	}
}

// encode uses the start of spare for the row's cells.
func (e *sinkEncoder) encode(r *record.Record, l *layout, spare []cell) (row, error) {
	deletes, err := e.deletes(r, l)
	if err != nil {
		return row{}, fmt.Errorf("delete_when: %w", err)
	}
	columns := e.all
	if deletes {
		columns = l.key
	}
	cells, size := spare[:len(columns)], 0
	clear(cells)
	for n, i := range columns {
		c := &cells[n]
		if err := e.fill(c, r, i, &l.types[i]); err != nil {
			return row{}, fmt.Errorf("column %s: %w", l.columns[i], err)
		}
		if l.boxes {
			c.boxed = c.boxArgument()
		}
		size += len(c.data) + cellOverhead
	}
	if size > l.maxBytes {
		return row{}, fmt.Errorf("%w: the row has about %d bytes, and the database takes %d", pipelines.ErrTooLarge, size, l.maxBytes)
	}
	return row{layout: l, cells: cells, delete: deletes, size: size}, nil
}

func (e *sinkEncoder) deletes(r *record.Record, l *layout) (bool, error) {
	switch {
	case r.Value.IsNil():
		return len(l.key) > 0, nil
	case e.deleteWhen != nil:
		return e.deleteWhen.Bool(r)
	default:
		return false, nil
	}
}

// fill sets c, which is NULL so far.
func (e *sinkEncoder) fill(c *cell, r *record.Record, column int, t *columnType) error {
	d, err := e.values[column].Datum(r)
	switch {
	case err != nil:
		return err
	case d.Kind == expression.Nil && e.keyed[column]:
		return errNilKey
	case d.Kind == expression.Nil && t.rejectsNil:
		return errNilValue
	case d.Kind == expression.Nil:
		return nil
	case d.Kind == expression.Other && bytes.IndexByte(r.Key.Data, 0) >= 0 && r.Key.Format == record.Text && bytes.Contains(d.Data, []byte(`\u0000`)):
		return errHasNUL // a binary key within a list or an object
	}
	return t.convert(c, &d, e.arena)
}
