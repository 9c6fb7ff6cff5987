package pipelinetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A decoded value is one of these, or what encoding/json makes of JSON.
type (
	// absent is a key, header or field that is not there.
	absent    struct{}
	tombstone struct{}
	// unreadable is bytes that are not what their format says.
	unreadable string
)

func decode(v record.Value) any {
	switch {
	case v.IsNil():
		return absent{}
	case v.IsText():
		return string(v.Data)
	}
	compact, err := compactJSON(v)
	decoder := json.NewDecoder(bytes.NewReader(compact))
	decoder.UseNumber()
	var decoded any
	if err != nil || decoder.Decode(&decoded) != nil {
		return unreadable(v.Data)
	}
	return decoded
}

func decodeValue(v record.Value) any {
	if v.IsNil() {
		return tombstone{}
	}
	return decode(v)
}

func decodeText(data []byte) any { return decode(record.Value{Data: data, Format: record.Text}) }

func compactJSON(v record.Value) ([]byte, error) {
	plain, err := v.Plain(&record.Arena{})
	if err != nil {
		return nil, err
	}
	return expression.AppendJSON(nil, plain)
}

// differences has a line for each place at which two values differ.
type differences []string

func (d *differences) add(path, got, want string) {
	*d = append(*d, fmt.Sprintf("%s: got %s, expected %s", path, got, want))
}

// compare minds neither the order of fields nor how a number is spelt.
func (d *differences) compare(path string, got, want any) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			names := slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))
			slices.Sort(names)
			for _, name := range slices.Compact(names) {
				d.compare(path+"."+name, fieldOf(got, name), fieldOf(want, name))
			}
			return
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				d.compare(fmt.Sprintf("%s[%d]", path, i), got[i], want[i])
			}
			return
		}
	case json.Number:
		if got, ok := got.(json.Number); ok && sameNumber(got, want) {
			return
		}
	default:
		if got == want {
			return
		}
	}
	d.add(path, show(got), show(want))
}

func fieldOf(fields map[string]any, name string) any {
	if value, ok := fields[name]; ok {
		return value
	}
	return absent{}
}

// sameNumber does not go through a float, which would take long integers for equal.
func sameNumber(a, b json.Number) bool {
	x, okX := new(big.Rat).SetString(a.String())
	y, okY := new(big.Rat).SetString(b.String())
	return a == b || okX && okY && x.Cmp(y) == 0
}

func show(decoded any) string {
	switch v := decoded.(type) {
	case absent:
		return "nothing"
	case tombstone:
		return "a tombstone"
	case unreadable:
		return "the malformed " + strconv.Quote(string(v))
	case string:
		return strconv.Quote(v)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(decoded) // it came from JSON
	return strings.TrimSpace(text.String())
}

// showValue keeps the order of fields, which decoding loses.
func showValue(v record.Value) string {
	if v.IsNil() {
		return "null"
	}
	if compact, err := compactJSON(v); err == nil && !v.IsText() {
		return string(compact)
	}
	return show(decode(v))
}
