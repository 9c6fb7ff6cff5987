package expression

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/pipectl/pipectl/pipelines/record"
)

var corruptions = []string{
	"\"", "\\", "\x1f", "\x7f", "\xc3", "é", "\xed\xa0\x80", `\u00e`, `\u+0e9`, `\udc00\ud800`, `\ud800\u0041`, "-", "0", ".", "e", ",", " ", "}", `"a":1,`,
	"\x01t", "\uFEFF",
}

// A probe reads and edits values in one scope, which caches their layout.
type probe struct {
	scope       *Scope
	fast, plain []*Evaluator
	paths       []*Path
}

func newProbe(t failer) *probe {
	p := &probe{scope: NewScope()}
	for _, text := range []string{`value.a.b`, `value.b`, `value.a[0].b`, `value[""]`, `value.user.id`, `value["c d"]`, `value.a`, `value[0][1]`} {
		p.fast, p.paths = append(p.fast, bind(t, p.scope, text)), append(p.paths, decodeAs[Path](t, scalar(text)))
	}
	p.fast = append(p.fast, bind(t, p.scope, `value`), bind(t, p.scope, `len(value.tags)`))
	for _, e := range p.fast {
		p.plain = append(p.plain, plainExpr(e))
	}
	return p
}

// learn leaves the scope with the layout of text alone, so that a failure can be repeated.
func (p *probe) learn(text string) error {
	for _, b := range slices.Concat(p.scope.value.branches, []*branch{&p.scope.value.top}) {
		b.layout = nil
	}
	return p.scope.value.load(&p.scope.Arena, jsonValue(text))
}

// checkReads contains the scan to a full decode.
func (p *probe) checkReads(t failer, r *record.Record) {
	for i, e := range p.fast {
		if got, expected := show(e.Value(r)), show(p.plain[i].Value(r)); got != expected {
			t.Fatalf("%s in %s: got %s, expected %s", label(e.program.tree), r.Value.Data, got, expected)
		}
	}
}

// checkEdits compares patches with the editor. It compares text, in which a duplicate
// of a masked field would show. Each bit of removals selects a path.
func (p *probe) checkEdits(t failer, r *record.Record, removals uint8) {
	for i, path := range p.paths {
		before, expected, replacement := r.Value, r.Value, new(jsonValue(`{"b":0}`))
		if removals>>i&1 != 0 {
			replacement = nil
		}
		wantErr := new(editor).edit(&p.scope.Arena, &expected, path.ref.path, replacement)
		err := p.scope.edit(path.ref, &r.Value, replacement)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && compacted(t, r.Value) != compacted(t, expected) {
			t.Fatalf("%s in %s: got %s and %v, expected %s and %v", path, before.Data, r.Value.Data, err, expected.Data, wantErr)
		}
		if err == nil {
			p.checkReads(t, r)
		}
	}
}

func compacted(t failer, v record.Value) string {
	var out bytes.Buffer
	if err := json.Compact(&out, record.TrimByteOrderMark(v.Data)); err != nil {
		t.Fatalf("%s: %v", v.Data, err)
	}
	return out.String()
}

func (p *probe) check(t failer, earlier, text string, removals uint8) {
	_ = p.learn(earlier) // what a corrupt value leaves behind counts too
	r := recordOf(jsonValue(text))
	data := r.Value.Data
	p.checkReads(t, r)
	err := p.scope.value.load(&p.scope.Arena, r.Value)
	trimmed := record.TrimByteOrderMark(data)
	if valid := json.Valid(trimmed) && utf8.Valid(trimmed); valid != (err == nil) || isValid(trimmed) != (err == nil) {
		t.Fatalf("%s: valid is %v and isValid %v, but the error is %v", text, valid, isValid(trimmed), err)
	}
	if p.checkEdits(t, r, removals); string(data) != text {
		t.Fatalf("%s was changed in place", text)
	}
}

func TestALayoutDoesNotMisleadTheNextScan(t *testing.T) {
	p := newProbe(t)
	checkProperty(t, func(t *rapid.T) {
		g := generator{t}
		field := func() string {
			return g.oneOf(`"a":`, `"b":`, ` "c d" : `, `"\u0061":`, `"ab":`, `"":`, `"`+strings.Repeat("x", maxLeadBytes)+`":`) + g.json(2)
		}
		fields := []string{field(), field(), field(), field()}
		earlier := "{" + strings.Join(fields, ",") + "}"
		fields[g.below(len(fields))] = field()
		text := "{" + strings.Join(fields[g.below(2):len(fields)-g.below(2)], ",") + "}"
		switch at := g.below(len(text)); g.below(10) {
		case 0:
			text = text[:at]
		case 1:
			text = text[:at] + text[at+1:]
		case 2:
			text = text[:at] + g.oneOf(corruptions...) + text[at:]
		case 3, 4:
			text = text[:at] + g.oneOf(corruptions...) + text[at+1:]
		case 5:
			earlier, text = text[:at], earlier
		}
		p.check(t, earlier, text, uint8(g.below(256)))
	})
}

// FuzzProjection scans and edits a value after another, whose layout is cached.
func FuzzProjection(f *testing.F) {
	seeds := []string{order, sample, `{"a":{"b":1},"\u0061":[{"b":"\ud83d\ude00"},2]}`, `[[0,1],null] `, `{"a":1,}`, `"\ud800"`}
	for i, seed := range seeds {
		f.Add(seed, seed, uint8(0))
		f.Add(seeds[(i+1)%len(seeds)], seed, uint8(255))
	}
	const whole = `{"a":["abcdefghi",-1.5e+3,true,{}],"":null}`
	for _, corruption := range corruptions {
		for i := range len(whole) + 1 {
			f.Add(whole, whole[:i]+corruption+whole[i:], uint8(i))
		}
	}
	p := newProbe(f)
	f.Fuzz(func(t *testing.T, earlier, text string, removals uint8) { p.check(t, earlier, text, removals) })
}
