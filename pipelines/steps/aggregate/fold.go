package aggregate

import (
	"fmt"
	"slices"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
	"github.com/pipectl/pipectl/pipelines/wire"
)

type foldState struct {
	value   record.Value
	started bool
}

// A foldAccumulator cannot combine. Its partial state is empty: the record crosses
// the shuffle whole, and the operator advances the accumulator.
type foldAccumulator struct {
	rowStates[foldState]
	binding
	next record.Value
}

func newFold(b binding) accumulator { return &foldAccumulator{binding: b} }

func (*foldAccumulator) evaluate(*record.Record) (int, error) { return 0, nil }
func (*foldAccumulator) add(int, *record.Record) int          { return 0 }

// prepareNextState finds the state that follows from r, and leaves it in next.
func (c *foldAccumulator) prepareNextState(row int, r *record.Record) (err error) {
	acc := c.rows[row].value
	if !c.rows[row].started {
		if acc, err = c.args[0].TypedValue(r); err != nil {
			return err
		}
	}
	c.scope.Acc = acc
	if c.next, err = c.args[1].TypedValue(r); err != nil || !c.mapped {
		return err
	}
	return checkEmbeddable(c.next)
}

func (c *foldAccumulator) encode(dst []byte, row int) []byte {
	return wire.AppendValue(wire.AppendBool(dst, c.rows[row].started), c.rows[row].value)
}

func (c *foldAccumulator) merge(row int, src *wire.Reader) {
	if started, value := src.Bool(), src.Value(); started {
		if !value.IsNil() {
			value.Data = c.scope.Arena.Copy(value.Data)
		}
		c.rows[row] = foldState{value: value, started: true}
	}
}

func (c *foldAccumulator) getResult(_ []byte, row int) (record.Value, error) {
	return orNull(c.rows[row].value), nil
}

// A replayAccumulator is fold in a session. Two fold states cannot be combined
// when their sessions merge, so it keeps the records and folds them for each result.
type replayAccumulator struct {
	collectAccumulator
	encoded []byte
}

func newReplay(b binding) accumulator {
	return &replayAccumulator{collectAccumulator: collectAccumulator{itemReader: itemReader{binding: b}}}
}

func (c *replayAccumulator) evaluate(r *record.Record) (int, error) {
	whole, err := stateful.DecodeRecord(r, c.scope)
	if err != nil {
		return 0, err
	}
	c.setSortKey(r)
	c.encoded = stateful.AppendContent(stateful.AppendPosition(c.encoded[:0], r.Position), &whole)
	c.item.value = record.Value{Data: c.encoded, Format: record.Text}
	return len(c.encoded), nil
}

func (c *replayAccumulator) getResult(_ []byte, row int) (acc record.Value, err error) {
	for i, it := range sortInPartitionOrder(c.rows[row]) {
		src := wire.NewReader(it.value.Data)
		r := record.Record{Position: stateful.ReadPosition(&src, nil)}
		stateful.ReadContent(&src, &r)
		if err = src.Err(); err == nil && i == 0 {
			acc, err = c.args[0].TypedValue(&r)
		}
		if err == nil {
			c.scope.Acc = acc
			acc, err = c.args[1].TypedValue(&r)
		}
		if err != nil {
			return acc, fmt.Errorf("the record at %s: %w", r.Location(), err)
		}
	}
	return orNull(acc), nil
}

// sortInPartitionOrder interleaves the partitions by time, and keeps the order of each.
func sortInPartitionOrder(items []item) []item {
	items = slices.Clone(items)
	slices.SortFunc(items, func(a, b item) int {
		a.time, b.time = 0, 0
		return a.compare(b.sortKey)
	})
	for i := 1; i < len(items); i++ {
		if items[i].stream == items[i-1].stream {
			items[i].time = max(items[i].time, items[i-1].time)
		}
	}
	slices.SortFunc(items, func(a, b item) int { return a.compare(b.sortKey) })
	return items
}
