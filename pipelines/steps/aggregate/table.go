package aggregate

import (
	"fmt"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// A table holds decoded state for some keys, with an accumulator for each field.
type table struct {
	fields fields
	// accumulators is in the fields' order, and stored in that of the encoding.
	accumulators, stored []accumulator
	rows                 []row
	keys                 []record.Value
	slots                []slot

	// eventTime is that of the current record.
	eventTime int64

	arena           *record.Arena
	scratch, nested []byte
}

// scratchRow is the row that belongs to no key, for decoding one state by itself.
const scratchRow = 0

// A row is what a table knows of a key beside the accumulators' state. It fills
// one cache line.
type row struct {
	head keyHead
	// timestamp and position are those of the latest records merged.
	timestamp int64
	position  rowPosition
	// size is about that of the encoded state, or more.
	size int32
	// records counts those merged since the row was last sent or stored.
	records uint32
}

// A rowPosition is a [record.Position] without its digest, which a result has of its own.
type rowPosition struct {
	sourcePartition *record.SourcePartition
	offset          int64
	subSequence     uint64
}

func toRowPosition(p *record.Position) rowPosition {
	return rowPosition{p.SourcePartition, p.Offset, p.SubSequence}
}

func (p rowPosition) toPosition() record.Position {
	return record.Position{SourcePartition: p.sourcePartition, Offset: p.offset, SubSequence: p.subSequence}
}

// isAfter is the same in whatever order the records of several source partitions arrive.
func (p rowPosition) isAfter(other rowPosition) bool {
	switch {
	case p.sourcePartition.Partition != other.sourcePartition.Partition:
		return p.sourcePartition.Partition > other.sourcePartition.Partition
	case p.offset != other.offset:
		return p.offset > other.offset
	case p.subSequence != other.subSequence:
		return p.subSequence > other.subSequence
	default:
		return p.sourcePartition.Name > other.sourcePartition.Name
	}
}

func newTable(fs fields, scope *expression.Scope) *table {
	t := &table{fields: fs, arena: &scope.Arena, slots: make([]slot, initialSlotCount), nested: make([]byte, 0, 256)}
	for _, f := range fs {
		b := binding{scope: scope, mapped: f.mapped, eventTime: &t.eventTime}
		for _, arg := range f.Args {
			b.args = append(b.args, arg.Bind(scope))
		}
		t.accumulators = append(t.accumulators, f.function.newAccumulator(b))
	}
	for _, i := range fs.getStoredOrder() {
		t.stored = append(t.stored, t.accumulators[i])
	}
	t.grow(record.Value{}, keyHead{})
	return t
}

func (t *table) grow(key record.Value, head keyHead) {
	t.rows, t.keys = append(t.rows, row{head: head, timestamp: record.NoTime}), append(t.keys, key)
	for _, c := range t.accumulators {
		c.grow()
	}
}

func (t *table) reset() {
	if len(t.rows) == scratchRow+1 {
		return
	}
	clear(t.rows)
	clear(t.keys)
	clear(t.slots)
	t.rows, t.keys = t.rows[:0], t.keys[:0]
	for _, c := range t.accumulators {
		c.reset()
	}
	t.grow(record.Value{}, keyHead{})
}

func (t *table) clear(n int) {
	for _, c := range t.accumulators {
		c.clear(n)
	}
}

func (t *table) encode(dst []byte, n int) []byte {
	for _, c := range t.stored {
		dst = c.encode(dst, n)
	}
	return dst
}

func (t *table) merge(n int, state []byte, src *wire.Reader) error {
	*src = wire.NewReader(state)
	for _, c := range t.stored {
		c.merge(n, src)
	}
	if src.More() {
		src.Fail()
	}
	return src.Err()
}

// wrapFieldError names the field in an error from its accumulator.
func (t *table) wrapFieldError(accumulator int, err error) error {
	f := t.fields[accumulator]
	if f.mapped {
		return fmt.Errorf("%s: %s(): %w", f.label, f.Name, err)
	}
	return fmt.Errorf("%s(): %w", f.Name, err)
}

// getResult returns a row's value, in memory that the caller may keep.
func (t *table) getResult(n int) (record.Value, error) {
	t.scratch = t.scratch[:0]
	separator := byte('{')
	for i, c := range t.accumulators {
		v, err := c.getResult(t.nested, n)
		if err == nil && !t.fields[i].mapped {
			return record.Value{Data: t.arena.Copy(v.Data), Format: v.Format}, nil
		}
		t.scratch, separator = append(append(append(t.scratch, separator), t.fields[i].quoted...), ':'), ','
		switch {
		case err != nil:
		case v.IsJSON():
			t.scratch = append(t.scratch, v.Data...)
		default:
			t.scratch, err = expression.AppendTypedJSON(t.scratch, v)
		}
		if err != nil {
			return record.Value{}, t.wrapFieldError(i, err)
		}
	}
	t.scratch = append(t.scratch, '}')
	return record.JSONValue(t.arena.Copy(t.scratch)), nil
}
