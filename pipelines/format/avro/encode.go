package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
	"github.com/pipectl/pipectl/pipelines/record"
)

var errNotUUID = errors.New("the schema expects a UUID")

// An encoder is the memory of one call.
type encoder struct {
	// stack contains the JSON of each field of the records that are open.
	stack [][]byte
	// searchBudget is how many more bytes of JSON unions may try on the wrong branch.
	searchBudget int
	// hint is that of the value that is written next, or nil.
	hint []byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// AppendWire implements [transcode.Codec].
func (s *Schema) AppendWire(dst, json []byte) ([]byte, error) {
	e := getEncoder(json)
	defer encoders.Put(e)
	return e.value(dst, s.root, json, 0)
}

func getEncoder(json []byte) *encoder {
	e := encoders.Get().(*encoder)
	e.searchBudget, e.hint = maxFailedBranches*(len(json)+1<<10), nil
	return e
}

func appendSized(dst, data []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

// value leaves anything behind the end of dst if it fails.
func (e *encoder) value(dst []byte, n *node, json []byte, depth int) ([]byte, error) {
	if depth > transcode.MaxDepth {
		return dst, transcode.ErrTooDeep
	}
	switch n.kind {
	case nullKind:
		if json[0] != 'n' {
			return dst, transcode.Mismatch("nil", json)
		}
		return dst, nil
	case booleanKind:
		b, err := transcode.Bool(json)
		return append(dst, b), err
	case intKind:
		i, err := transcode.Int(json, 32)
		return binary.AppendVarint(dst, i), err
	case longKind:
		i, err := transcode.Int(json, 64)
		return binary.AppendVarint(dst, i), err
	case timeKind:
		count, err := n.clock.count(json)
		return binary.AppendVarint(dst, count), err
	case floatKind:
		f, err := transcode.Float(json, 32)
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f))), err
	case doubleKind:
		f, err := transcode.Float(json, 64)
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), err
	case stringKind:
		text, err := transcode.Text(json)
		return appendSized(dst, text), err
	case enumKind:
		return n.appendSymbol(dst, json)
	case unionKind:
		return e.branch(dst, n, json, depth)
	case recordKind:
		return e.record(dst, n, json, depth+1)
	case arrayKind, mapKind:
		return e.block(dst, n, json, depth+1)
	}
	data, err := n.bytesOf(json)
	switch {
	case err != nil || n.size == unsized:
		return appendSized(dst, data), err
	case n.size != unprefixed && len(data) != n.size:
		return dst, fmt.Errorf("the schema expects %d bytes, not %d", n.size, len(data))
	}
	return append(dst, data...), nil
}

func (n *node) appendSymbol(dst, json []byte) ([]byte, error) {
	text, err := transcode.Symbol(json)
	i := slices.Index(n.symbols, string(text))
	if err == nil && i < 0 {
		err = fmt.Errorf("the schema expects one of %.200s", strings.Join(n.symbols, ", "))
	}
	return binary.AppendVarint(dst, int64(i)), err
}

func (n *node) bytesOf(json []byte) ([]byte, error) {
	switch valueType, _ := record.CutTag(json); {
	case n.kind == decimalKind:
		unscaled, digits, err := transcode.Decimal(json, n.scale, n.size)
		if digits > n.precision {
			err = fmt.Errorf("the number has more than the schema's %d digits", n.precision)
		}
		return unscaled, err
	case n.logicalType == "duration" && valueType == record.Duration:
		return encodeDuration(json)
	case n.kind == uuidKind && valueType != record.Bytes:
		text, _ := transcode.Symbol(json) // no text is no UUID
		id, err := uuid.ParseBytes(text)
		if err != nil {
			return nil, errNotUUID
		}
		return id[:], nil
	default:
		return transcode.Bytes(json)
	}
}

var null = []byte("null")

func (e *encoder) record(dst []byte, n *node, json []byte, depth int) (_ []byte, err error) {
	base := len(e.stack)
	e.stack, err = n.names.Push(e.stack, json, transcode.BranchesField)
	var hints map[string][]byte
	if err == nil {
		hints = indexHints(e.stack[base+len(n.fields)])
	}
	for i := 0; i < len(n.fields) && err == nil; i++ {
		f := &n.fields[i]
		if e.hint = nil; hints != nil {
			e.hint = hints[f.name]
		}
		switch given := e.stack[base+i]; {
		case given != nil:
			dst, err = e.value(dst, f.node, given, depth)
		case f.hasFallback:
			dst = append(dst, f.fallback...)
		default: // a missing field is nil, as in expressions
			if dst, err = e.value(dst, f.node, null, depth); err != nil {
				err = transcode.ErrMissing
			}
		}
		if err != nil {
			err = transcode.In(f.name, err)
		}
	}
	e.stack = e.stack[:base]
	return dst, err
}

// block writes an array or a map as one block.
func (e *encoder) block(dst []byte, n *node, json []byte, depth int) (_ []byte, err error) {
	start, count, hints := len(dst), int64(0), indexHints(e.hint)
	switch {
	case n.kind == arrayKind && json[0] == '[':
		for item := range expression.Items(json) {
			if e.hint = nil; hints != nil {
				e.hint = hints[strconv.FormatInt(count, 10)]
			}
			count++
			if dst, err = e.value(dst, n.items, item, depth); err != nil {
				break
			}
		}
	case n.kind == mapKind && json[0] == '{':
		for key, value := range expression.Members(json) {
			if e.hint = nil; hints != nil {
				e.hint = hints[string(key)]
			}
			count++
			if dst, err = e.value(appendSized(dst, key), n.items, value, depth); err != nil {
				break
			}
		}
	case n.kind == arrayKind:
		err = transcode.Mismatch("a list", json)
	default:
		err = transcode.Mismatch("a mapping", json)
	}
	if count > 0 {
		var room [binary.MaxVarintLen64]byte
		dst = slices.Insert(dst, start, binary.AppendVarint(room[:0], count)...)
	}
	return append(dst, 0), err
}
