package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

var (
	errBadInteger = errors.New("an integer is truncated or too long")
	errBadIndex   = errors.New("the enum or union index is not in the schema")
	errBadBoolean = errors.New("a boolean is neither 0 nor 1")
)

// AppendJSON implements [transcode.Codec].
func (s *Schema) AppendJSON(dst, data []byte) ([]byte, error) {
	d := decoder{data: data}
	return d.appendRoot(dst, s.root)
}

func (d *decoder) appendRoot(dst []byte, n *node) ([]byte, error) {
	dst = d.value(dst, n, 0)
	if left := len(d.data) - d.at; d.err == nil && left > 0 {
		return dst, fmt.Errorf("%d trailing bytes", left)
	}
	return dst, d.err
}

// A decoder keeps its first error, and reads zeros after it.
type decoder struct {
	data      []byte
	at        int
	err       error
	annotates bool
	// hints holds those of the records that are open, as JSON.
	hints []byte
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) long() int64 {
	if d.at < len(d.data) && d.data[d.at] < 0x80 { // as most lengths and indexes are
		small := int64(d.data[d.at])
		d.at++
		return small>>1 ^ -(small & 1)
	}
	n, size := binary.Varint(d.data[d.at:])
	switch {
	case size == 0:
		d.fail(transcode.ErrShort)
	case size < 0:
		d.fail(errBadInteger)
	default:
		d.at += size
	}
	return n
}

// bytes returns nil after an error.
func (d *decoder) bytes(size int) []byte {
	n := int64(size)
	switch size {
	case unsized:
		n = d.long()
	case unprefixed:
		n = int64(len(d.data) - d.at)
	}
	if uint64(n) > uint64(len(d.data)-d.at) {
		d.fail(transcode.ErrShort)
		return nil
	}
	d.at += int(n)
	return d.data[d.at-int(n) : d.at]
}

func (d *decoder) index(limit int) (int, bool) {
	i := d.long()
	if uint64(i) >= uint64(limit) {
		d.fail(errBadIndex)
	}
	return int(i), d.err == nil
}

// selectBranch reads the index of a union's branch, and returns nil after an error.
func (d *decoder) selectBranch(union *node) *node {
	if union.hasNoIndex {
		return union.branches[0]
	}
	if i, ok := d.index(len(union.branches)); ok {
		return union.branches[i]
	}
	return nil
}

func (d *decoder) value(dst []byte, n *node, depth int) []byte {
	switch n.kind {
	case nullKind:
		return append(dst, "null"...)
	case intKind, longKind:
		return strconv.AppendInt(dst, d.long(), 10)
	case stringKind:
		return d.text(dst, d.bytes(n.size))
	case timeKind:
		count := d.long()
		if dst, ok := n.clock.appendJSON(dst, count); ok {
			return dst
		}
		return strconv.AppendInt(dst, count, 10)
	case enumKind:
		if i, ok := d.index(len(n.symbols)); ok {
			if n.symbols[i] == "" {
				d.fail(n.err)
			}
			return d.text(dst, []byte(n.symbols[i]))
		}
		return dst
	case unresolvedKind:
		d.fail(n.err)
		return dst
	case unionKind:
		return d.branch(dst, n, depth)
	case recordKind:
		return d.fields(append(dst, '{'), n, depth+1)
	case arrayKind:
		return transcode.Close(d.blocks(append(dst, '['), n, depth+1), ']')
	case mapKind:
		return transcode.Close(d.blocks(append(dst, '{'), n, depth+1), '}')
	}
	if data := d.bytes(n.size); d.err == nil {
		dst, d.err = n.appendScalar(dst, data)
	}
	return dst
}

// appendScalar appends a value that is a run of bytes.
func (n *node) appendScalar(dst, data []byte) ([]byte, error) {
	switch n.kind {
	case booleanKind:
		if data[0] > 1 {
			return dst, errBadBoolean
		}
		return strconv.AppendBool(dst, data[0] == 1), nil
	case doubleKind:
		return transcode.AppendFloat(dst, math.Float64frombits(binary.LittleEndian.Uint64(data)), 64), nil
	case floatKind:
		f := float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
		if n.readsAsDouble {
			return transcode.AppendFloat(dst, f, 64), nil
		}
		return transcode.AppendFloat(dst, f, 32), nil
	case decimalKind:
		dst, err := transcode.AppendDecimal(dst, data, n.scale)
		if n.extraScale > 0 && n.scale == 0 {
			dst = append(dst, '.')
		}
		for range min(n.extraScale, transcode.MaxDigits) {
			dst = append(dst, '0')
		}
		return dst, err
	case uuidKind:
		return strconv.AppendQuote(dst, uuid.UUID(data).String()), nil
	default:
		return transcode.AppendBytes(dst, data), nil
	}
}

func (d *decoder) text(dst, text []byte) []byte {
	if d.err == nil {
		dst, d.err = transcode.AppendText(dst, text)
	}
	return dst
}

func (d *decoder) branch(dst []byte, union *node, depth int) []byte {
	n := d.selectBranch(union)
	if n == nil {
		return dst
	}
	if union.tagged && n.kind == recordKind {
		dst = d.text(append(dst, `{"`+transcode.TypeField+`":`...), []byte(n.name))
		return d.fields(append(dst, ','), n, depth+1)
	}
	start, hintStart := len(dst), len(d.hints)
	if dst = d.value(dst, n, depth); d.err != nil {
		return dst
	}
	if union.mixed && n.isFloat() && isDigits(dst[start:]) {
		dst = append(dst, ".0"...)
	}
	if d.annotates && union.ambiguousUnion != nil && len(d.hints) == hintStart && n.kind != nullKind && n.kind != recordKind && n.kind != arrayKind {
		d.addHint(union.ambiguousUnion, n, dst[start:], depth)
	}
	return dst
}

func (d *decoder) fields(dst []byte, n *node, depth int) []byte {
	if d.fail(transcode.CheckLimits(dst, depth)); d.err != nil {
		return dst
	}
	hintStart := len(d.hints)
	if n.layout != nil {
		dst = d.appendRearrangedFields(dst, n, depth)
	} else {
		for i := 0; i < len(n.fields) && d.err == nil; i++ {
			dst = d.appendField(dst, &n.fields[i], depth)
		}
	}
	if len(d.hints) > hintStart {
		dst = d.moveHints(dst, hintStart)
	}
	return transcode.Close(dst, '}')
}

// appendField appends a member and a comma, unless the field is skipped.
func (d *decoder) appendField(dst []byte, f *field, depth int) []byte {
	if hintStart := len(d.hints); f.unwanted {
		d.skip(dst, f.node, depth)
		d.hints = d.hints[:hintStart]
	} else if dst = append(d.value(append(dst, f.label...), f.node, depth), ','); len(d.hints) > hintStart {
		d.labelHint(hintStart, []byte(f.label))
	}
	if d.err != nil {
		d.err = transcode.In(f.name, d.err)
	}
	return dst
}

// blocks appends the entries of an array or a map.
func (d *decoder) blocks(dst []byte, n *node, depth int) []byte {
	firstHint, index := len(d.hints), 0
	for count := d.long(); count != 0 && d.err == nil; count = d.long() {
		left := uint64(count)
		if count < 0 {
			left = -left
			d.long() // the block's size, for those who skip it
		}
		for ; left > 0 && d.err == nil; left, index = left-1, index+1 {
			keyStart, hintStart := len(dst), len(d.hints)
			if n.kind == mapKind {
				dst = append(d.text(dst, d.bytes(unsized)), ':')
			}
			keyEnd := len(dst)
			if dst = append(d.value(dst, n.items, depth), ','); len(d.hints) > hintStart {
				d.labelEntryHint(hintStart, dst[keyStart:keyEnd], index)
				d.fail(transcode.CheckLimits(d.hints, depth))
			}
			d.fail(transcode.CheckLimits(dst, depth))
		}
	}
	if len(d.hints) > firstHint {
		d.hints = transcode.Close(slices.Insert(d.hints, firstHint, '{'), '}')
	}
	return dst
}

// Only implements [transcode.Narrower].
func (s *Schema) Only(fields []string) transcode.Codec {
	root := *s.root // a type that contains itself still contains the whole
	root.fields = slices.Clone(root.fields)
	for i, f := range root.fields {
		root.fields[i].unwanted = f.unwanted || !slices.Contains(fields, f.name)
	}
	return &Schema{parsed: s.parsed, root: &root}
}

// skip skips a value. It decodes a container into the spare capacity of dst, since the
// size of its JSON is what bounds the work.
func (d *decoder) skip(dst []byte, n *node, depth int) {
	switch n.kind {
	case intKind, longKind, timeKind, enumKind:
		d.long()
	case unionKind:
		if branch := d.selectBranch(n); branch != nil {
			d.skip(dst, branch, depth)
		}
	case nullKind, recordKind, arrayKind, mapKind, unresolvedKind:
		d.value(dst, n, depth)
	default:
		d.bytes(n.size)
	}
}
