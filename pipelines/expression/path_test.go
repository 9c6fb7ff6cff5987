package expression

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipectl/pipectl/pipelines/record"
)

func TestPathValidationErrors(t *testing.T) {
	cases := map[string]string{`x: vaule`: `did you mean "value"?`}
	for _, path := range []string{`headers`, `headers.x-y`, `headers.a.b`, `key.a`, `meta.id`, `value[key]`, `value[-1]`, `value.`, `[value]`, ``} {
		cases["x: "+path] = "expected a path"
	}
	checkValidationErrors(t, new(Path).UnmarshalNode, cases)
}

func TestSetAndRemoveFields(t *testing.T) {
	const remove = ""
	for _, c := range []struct{ before, path, value, expected string }{
		{`{"z":1.10,"a":{ "k" : "\u00e9" }}`, `value.n`, `[ 1 ]`, `{"z":1.10,"a":{ "k" : "\u00e9" },"n":[1]}`},
		{`{"a":null}`, `value.a.b[0]["c.d"]`, `1`, `{"a":{"b":[{"c.d":1}]}}`},
		{`{"ssn":1,"b":2,"\u0073sn":3}`, `value.ssn`, `0`, `{"ssn":0,"b":2}`},
		{`{"u":{"ssn":1},"u":{"ssn":2,"b":3}}`, `value.u.ssn`, remove, `{"u":{"b":3}}`},
		{`[1,2,3]`, `value[1]`, remove, `[1,3]`},
		{`{"a":1}`, `value.a.b`, remove, `{"a":1}`},
		{`{"a":[]}`, `value.a[1]`, `1`, `!cannot set value.a[1]: the index is more than one past the end of the list`},
		{`{"a":"x"}`, `value.a.b`, `1`, `!cannot set value.a.b: its parent path contains text`},
		{`{"a":1}x`, `value.a`, remove, "!cannot remove value.a: the value is not JSON (trailing data at byte 7); for plain text, give the source `format: text`"},
	} {
		r, path := recordOf(jsonValue(c.before)), decodeAs[Path](t, scalar(c.path))
		var err error
		if c.value == remove {
			err = path.Remove(NewScope(), r)
		} else {
			err = path.Set(NewScope(), r, jsonValue(c.value))
		}
		if got := show(r.Value, err); got != c.expected {
			t.Errorf("%s in %s: got %s, expected %s", c.path, c.before, got, c.expected)
		}
	}
}

func TestFieldsOfWhatIsNotJSON(t *testing.T) {
	path, one := decodeAs[Path](t, scalar(`value.a`)), jsonValue(`1`)
	tombstone, text := recordOf(record.Value{}), recordOf(record.TextValue(`{"a":1}`))
	expectContains(t, fmt.Sprint(path.Set(NewScope(), tombstone, one)), "tombstone", "`tombstones: skip`")
	expectContains(t, fmt.Sprint(path.Set(NewScope(), text, one)), "`format: json`")
	expectContains(t, fmt.Sprint(path.Remove(NewScope(), text)), "`format: json`")
	expectContains(t, fmt.Sprint(path.Set(NewScope(), recordOf(jsonValue(`{}`)), record.TextValue("\xff"))), "toBase64")
	if err := path.Remove(NewScope(), tombstone); err != nil || !tombstone.Value.IsNil() {
		t.Errorf("removing from a tombstone gave %s", show(tombstone.Value, err))
	}
}

func TestSetTimestamp(t *testing.T) {
	path := decodeAs[Path](t, scalar(`timestamp`))
	for text, expected := range map[string]string{
		`from_epoch_ms(1500)`: "1500", `1500`: "1500", `1.5e3`: "1500", `"1970-01-01T01:00:01.5+01:00"`: "1500",
		`1.5`: "whole epoch milliseconds", `true`: "whole epoch milliseconds", `"soon"`: "not a time", `nil`: "??",
	} {
		s, r := NewScope(), recordOf(record.Value{})
		value, _ := bind(t, s, text).Value(r)
		if err := path.Set(s, r, value); err != nil {
			expectContains(t, err.Error(), expected)
		} else if fmt.Sprint(r.Timestamp) != expected {
			t.Errorf("%s: got %d", text, r.Timestamp)
		}
	}
}

// modelEdit is set, or remove, over a decoded value.
func modelEdit(v any, path []segment, replacement any, removes bool) (_ any, ok bool) {
	if len(path) == 0 {
		return replacement, true
	}
	step := path[0]
	fields, isObject := v.(object)
	items, isList := v.([]any)
	if matches := isList && step.isIndex() || isObject && !step.isIndex(); !matches && (removes || v != nil) {
		return v, removes
	}
	names, at := slices.Clone(fields.names), step.index
	if items = slices.Clone(items); !step.isIndex() {
		if items, at = slices.Clone(fields.values), fields.find(step.name); at < 0 {
			names, at = append(names, step.name), len(items)
		}
	}
	switch {
	case at >= len(items) && removes, at > len(items):
		return v, removes
	case at == len(items):
		items = append(items, nil)
	}
	if removes && len(path) == 1 {
		if items, ok = slices.Delete(items, at, at+1), true; isObject {
			names = slices.Delete(names, at, at+1)
		}
	} else {
		items[at], ok = modelEdit(items[at], path[1:], replacement, removes)
	}
	if step.isIndex() {
		return items, ok
	}
	return object{names: names, values: items}, ok
}

// Edits follow each other, with reads between them, since they share one scan.
func TestEditsAgreeWithModel(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		g, s := generator{t}, NewScope()
		somePath := func() string { return "value" + g.step() + strings.ReplaceAll(g.steps(), "?", "") }
		texts := []string{somePath(), somePath(), "value.a", "value.b", "value.a.b", `value["c d"]`}
		paths, reads := make([]*Path, len(texts)), []string{`keys(value)`, `values(value.a)`}
		for i, text := range texts {
			paths[i] = decodeAs[Path](t, scalar(text))
			_ = paths[i].Remove(s, recordOf(jsonValue(`{}`))) // a scope scans again when it first meets a path
		}
		var readers []*Evaluator
		for _, text := range append(reads, texts...) {
			readers = append(readers, bind(t, s, text))
		}
		r := recordOf(jsonValue(g.oneOf(g.json(3), fmt.Sprintf(`{ "a" : %s ,"b":%s, "c d":1 }`, g.json(2), g.json(1)))))
		for range 8 {
			checkEdit(t, s, r, paths[g.below(len(paths))], g.json(1), g.chance(2))
			e := readers[g.below(len(readers))]
			if got, expected := show(e.Value(r)), show(e.program.bind(NewScope()).Value(r)); got != expected {
				t.Fatalf("%s in %s: got %s, expected %s", label(e.program.tree), r.Value.Data, got, expected)
			}
		}
	})
}

func checkEdit(t failer, s *Scope, r *record.Record, path *Path, replacement string, removes bool) {
	data, before := r.Value.Data, string(r.Value.Data)
	var err error
	if removes {
		err = path.Remove(s, r)
	} else {
		err = path.Set(s, r, jsonValue(replacement))
	}
	expected, ok := modelEdit(mustDecode(t, before), path.ref.path, mustDecode(t, replacement), removes)
	if !ok {
		expected = mustDecode(t, before)
	}
	if ok != (err == nil) || !bytes.Equal(data, []byte(before)) || canonical(mustDecode(t, string(r.Value.Data))) != canonical(expected) {
		t.Fatalf("%s in %s: got %s and %v, expected %s", path, before, r.Value.Data, err, canonical(expected))
	}
}

func mustDecode(t failer, text string) any {
	t.Helper()
	v, err := new(reader).decode([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

// canonical shows order and digits, but not spaces, escapes or overruled duplicates.
func canonical(v any) string {
	var parts []string
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			parts = append(parts, canonical(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case object:
		for i, name := range v.names {
			parts = append(parts, name+":"+canonical(v.values[i]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	default:
		return fmt.Sprintf("%T(%[1]v)", v)
	}
}
