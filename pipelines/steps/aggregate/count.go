package aggregate

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"strconv"

	"github.com/pipectl/pipectl/pipelines/decimal"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

type countAccumulator struct {
	rowStates[uint64]
	binding
	step uint64
}

func newCount(b binding) accumulator { return &countAccumulator{binding: b, step: 1} }

func (c *countAccumulator) evaluate(r *record.Record) (int, error) {
	if len(c.args) == 0 {
		return 0, nil
	}
	d, err := c.args[0].Datum(r)
	c.step = 1
	if d.Kind == expression.Nil {
		c.step = 0
	}
	return 0, err
}

func (c *countAccumulator) add(row int, _ *record.Record) int {
	c.rows[row] += c.step
	return 0
}

func (c *countAccumulator) encode(dst []byte, row int) []byte {
	return binary.AppendUvarint(dst, c.rows[row])
}

func (c *countAccumulator) merge(row int, src *wire.Reader) { c.rows[row] += src.Uint() }

func (c *countAccumulator) getResult(scratch []byte, row int) (record.Value, error) {
	return newJSONValue(strconv.AppendUint(scratch, c.rows[row], 10)), nil
}

// maxMemberLength is the length from which a value is stored as its hash.
const maxMemberLength = 16

type distinctAccumulator struct {
	rowStates[map[string]struct{}]
	binding
	// member is empty for nil.
	member []byte
}

func newDistinct(b binding) accumulator { return &distinctAccumulator{binding: b} }

func (c *distinctAccumulator) evaluate(r *record.Record) (int, error) {
	d, err := c.args[0].Datum(r)
	m := appendMember(c.member[:0], &d)
	if len(m) > maxMemberLength {
		sum := sha256.Sum256(m)
		m = append(append(m[:0], '#'), sum[:maxMemberLength]...)
	}
	c.member = m
	return 0, err
}

// appendMember appends a letter for the kind of d, and the same bytes for equal data.
func appendMember(dst []byte, d *expression.Datum) []byte {
	switch {
	case d.Kind == expression.Nil:
		return dst
	case d.Kind == expression.Time && d.Data == nil:
		return binary.AppendVarint(append(dst, 't'), d.Int)
	case d.Kind == expression.Text || d.Type != 0:
		return append(append(dst, 's'), d.Data...)
	case d.Kind == expression.Other:
		return append(append(dst, 'j'), d.Data...)
	}
	if n, whole := d.ToInt(); whole {
		return binary.AppendVarint(append(dst, 'i'), n)
	}
	if isLongInteger := d.Data != nil && !bytes.ContainsAny(d.Data, ".eE"); isLongInteger {
		return append(append(dst, 'j'), d.Data...)
	}
	if d.IsExactFloat() {
		return wire.AppendFloat(append(dst, 'f'), d.ToFloat())
	}
	return append(append(dst, 'd'), decimal.Normalize(string(d.AppendText(nil)))...)
}

func (c *distinctAccumulator) add(row int, _ *record.Record) int {
	if len(c.member) == 0 {
		return 0
	}
	return c.insert(row, c.member)
}

func (c *distinctAccumulator) insert(row int, member []byte) int {
	if _, known := c.rows[row][string(member)]; known {
		return 0
	}
	if c.rows[row] == nil {
		c.rows[row] = map[string]struct{}{}
	}
	c.rows[row][string(member)] = struct{}{}
	return len(member) + 1
}

func (c *distinctAccumulator) encode(dst []byte, row int) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(c.rows[row])))
	for member := range c.rows[row] {
		dst = wire.AppendString(dst, member)
	}
	return dst
}

func (c *distinctAccumulator) merge(row int, src *wire.Reader) {
	for range src.Count() {
		c.insert(row, src.Bytes())
	}
}

func (c *distinctAccumulator) getResult(scratch []byte, row int) (record.Value, error) {
	return newJSONValue(strconv.AppendInt(scratch, int64(len(c.rows[row])), 10)), nil
}
