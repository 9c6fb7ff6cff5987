package aggregate

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"unicode/utf8"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// A sortKey orders records by time, then by position. Topics are distinguished by a
// checksum: their order is arbitrary, but the same on every replay.
type sortKey struct {
	time                int64
	stream              uint64
	offset, subSequence uint64
}

func (a sortKey) compare(b sortKey) int {
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	return cmp.Or(cmp.Compare(a.stream, b.stream), cmp.Compare(a.offset, b.offset), cmp.Compare(a.subSequence, b.subSequence))
}

// An item is a value with the sort key of its record.
type item struct {
	sortKey
	value record.Value
}

func (it *item) encode(dst []byte) []byte {
	if dst = wire.AppendValue(dst, it.value); it.value.IsNil() {
		return dst
	}
	dst = binary.AppendVarint(dst, it.time)
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(dst, it.stream), it.offset), it.subSequence)
}

func readItem(src *wire.Reader) item {
	it := item{value: src.Value()}
	if !it.value.IsNil() {
		it.sortKey = sortKey{time: src.Int(), stream: src.Uint(), offset: src.Uint(), subSequence: src.Uint()}
	}
	return it
}

// An itemReader evaluates the argument of first, last and collect.
type itemReader struct {
	binding
	item            item
	sourcePartition *record.SourcePartition
}

func (ir *itemReader) setSortKey(r *record.Record) {
	if r.SourcePartition != ir.sourcePartition {
		ir.sourcePartition, ir.item.stream = r.SourcePartition, 0
		if r.SourcePartition.Kind != record.FromQueue { // all jobs are one stream
			ir.item.stream = uint64(r.SourcePartition.Partition)<<32 | uint64(crc32.ChecksumIEEE([]byte(r.SourcePartition.Name)))
		}
	}
	ir.item.time, ir.item.offset, ir.item.subSequence = *ir.eventTime, uint64(r.Offset), r.SubSequence
}

func (ir *itemReader) evaluate(r *record.Record) (_ int, err error) {
	ir.setSortKey(r)
	if ir.item.value, err = ir.args[0].TypedValue(r); err == nil && ir.mapped {
		err = checkEmbeddable(ir.item.value)
	}
	return len(ir.item.value.Data), err
}

// checkEmbeddable keeps out of the state what would fail every later result.
func checkEmbeddable(v record.Value) error {
	if v.Format == record.Text && !utf8.Valid(v.Data) {
		return errors.New("the argument is not UTF-8, so JSON cannot hold it; use toBase64()")
	}
	return nil
}

// copyInto copies data into the memory of old, so that state never keeps a
// whole fetch alive. The result is not nil.
func copyInto(old, data []byte) []byte {
	if old == nil {
		old = []byte{}
	}
	return append(old[:0], data...)
}

// A firstLastAccumulator is first or last.
type firstLastAccumulator struct {
	rowStates[item]
	itemReader
	// sign is that of a comparison which replaces the state.
	sign int
}

func newFirst(b binding) accumulator {
	return &firstLastAccumulator{itemReader: itemReader{binding: b}, sign: -1}
}
func newLast(b binding) accumulator {
	return &firstLastAccumulator{itemReader: itemReader{binding: b}, sign: 1}
}

func (c *firstLastAccumulator) add(row int, _ *record.Record) int {
	return c.mergeCandidate(row, &c.item)
}

func (c *firstLastAccumulator) mergeCandidate(row int, it *item) int {
	end := &c.rows[row]
	if it.value.IsNil() || !end.value.IsNil() && it.compare(end.sortKey) != c.sign {
		return 0
	}
	buffer := end.value.Data
	*end = *it
	end.value.Data = copyInto(buffer, it.value.Data)
	return len(it.value.Data) - len(buffer)
}

func (c *firstLastAccumulator) encode(dst []byte, row int) []byte { return c.rows[row].encode(dst) }

func (c *firstLastAccumulator) merge(row int, src *wire.Reader) {
	it := readItem(src)
	c.mergeCandidate(row, &it)
}

func (c *firstLastAccumulator) getResult(_ []byte, row int) (record.Value, error) {
	return orNull(c.rows[row].value), nil
}

type collectAccumulator struct {
	rowStates[[]item]
	itemReader
}

func newCollect(b binding) accumulator {
	b.mapped = true // the items go into a JSON list
	return &collectAccumulator{itemReader: itemReader{binding: b}}
}

// itemOverhead is the most that an item takes beside its value, when encoded.
const itemOverhead = 48

func (c *collectAccumulator) add(row int, _ *record.Record) int { return c.appendItem(row, c.item) }

func (c *collectAccumulator) appendItem(row int, it item) int {
	if it.value.IsNil() {
		return 0
	}
	it.value.Data = copyInto(nil, it.value.Data)
	c.rows[row] = append(c.rows[row], it)
	return len(it.value.Data) + itemOverhead
}

func (c *collectAccumulator) encode(dst []byte, row int) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(c.rows[row])))
	for i := range c.rows[row] {
		dst = c.rows[row][i].encode(dst)
	}
	return dst
}

func (c *collectAccumulator) merge(row int, src *wire.Reader) {
	for range src.Count() {
		c.appendItem(row, readItem(src))
	}
}

func (c *collectAccumulator) getResult(scratch []byte, row int) (_ record.Value, err error) {
	items := c.rows[row]
	slices.SortFunc(items, func(a, b item) int { return a.compare(b.sortKey) })
	scratch = append(scratch, '[')
	for i := range items {
		if i > 0 {
			scratch = append(scratch, ',')
		}
		if scratch, err = expression.AppendTypedJSON(scratch, items[i].value); err != nil {
			return record.Value{}, err
		}
	}
	return record.JSONValue(append(scratch, ']')), nil
}
