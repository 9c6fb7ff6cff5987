package steps_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/steps"
)

var catalog = pipelines.NewCatalog(
	steps.Filter, steps.Map, steps.Set, steps.Remove, steps.FlatMap, steps.Switch, steps.Log, steps.Fail, steps.Throttle,
	pipelines.DefineSource(pipelines.Doc{Name: "none"}, func(*pipelines.Builder, *struct{}) (pipelines.Source, error) {
		return unopenedSource{}, nil
	}),
	pipelines.DefineSink(pipelines.Doc{Name: "none"}, func(*pipelines.Builder, *struct{}) (pipelines.Sink, error) { return struct{ pipelines.Sink }{}, nil }),
)

type unopenedSource struct{ pipelines.Source }

func (unopenedSource) Properties() pipelines.SourceProperties { return pipelines.SourceProperties{} }

// load builds steps, which start on line 2 of a file, each indented by four spaces.
func load(t *testing.T, items ...string) ([]*pipelines.Node, error) {
	t.Helper()
	text := "steps:\n"
	for _, item := range items {
		text += "  - " + strings.ReplaceAll(item, "\n", "\n    ") + "\n"
	}
	path := filepath.Join(t.TempDir(), "p.yaml")
	if err := os.WriteFile(path, []byte(text+"sources: {none: {}}\nsinks: {none: {}}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, err := config.Loader{Catalog: catalog}.Load(path)
	if err != nil {
		return nil, err
	}
	return loaded[0].Steps, nil
}

// A chain is steps fused on one worker, and what came out of them.
type chain struct {
	push pipelines.Emit
	out  []record.Record
	log  bytes.Buffer
	err  error
}

func newChain(t *testing.T, items ...string) *chain {
	t.Helper()
	nodes, err := load(t, items...)
	if err != nil {
		t.Fatal(err)
	}
	c := &chain{}
	w := &pipelines.Worker{Env: &pipelines.Env{Log: slog.New(slog.NewTextHandler(&c.log, nil))}, Scope: expression.NewScope()}
	c.push = func(r *record.Record) { c.out = append(c.out, *r) }
	for _, step := range slices.Backward(nodes) {
		next := c.push
		apply := step.Step.(pipelines.Transform).Bind(w, next)
		c.push = func(r *record.Record) {
			if !step.Branches.Contains(r.Branch) {
				next(r)
			} else if err := apply(r); err != nil {
				c.err = err
			}
		}
	}
	return c
}

func input() *record.Record {
	return &record.Record{
		Key:      record.TextValue("k"),
		Value:    record.Value{Data: []byte(`{"n":2,"f":1.10,"s":"a b\nc","l":[1,{"x":2}]}`), Format: record.JSON},
		Headers:  []record.Header{{Name: "a", Value: []byte("1")}, {Name: "b", Value: []byte{}}, {Name: "a", Value: []byte("2")}},
		Position: record.Position{SourcePartition: &record.SourcePartition{Kind: record.FromFile, Name: "in.jsonl"}, Offset: 3},
	}
}

// changes lists how a record differs from the input.
func changes(r record.Record) string {
	parts := func(r *record.Record) []string {
		var headers []string
		for _, h := range r.Headers {
			headers = append(headers, h.Name+":"+orNil(h.Value))
		}
		return []string{
			"key=" + orNil(r.Key.Data), "value=" + orNil(r.Value.Data),
			fmt.Sprint("headers=", headers), fmt.Sprint("timestamp=", r.Timestamp), fmt.Sprint("part=", r.SubSequence),
		}
	}
	same := parts(input())
	return strings.Join(slices.DeleteFunc(parts(&r), func(part string) bool { return slices.Contains(same, part) }), " ")
}

func orNil(data []byte) string {
	if data == nil {
		return "nil"
	}
	return string(data)
}

func TestResults(t *testing.T) {
	for _, c := range []struct{ steps, want []string }{
		{[]string{`filter: value.n == 2`}, []string{``}},
		{[]string{`filter: value.n > 2`}, nil},
		{[]string{"map:\n  z: value.f\n  a: {b: value.n * 2}"}, []string{`value={"z":1.10,"a":{"b":4}}`}},
		{[]string{`map: nil`}, []string{`value=nil`}},
		{
			[]string{"set:\n  value: {f: value.f}\n  value.a.b: 3\n  key: value.a.b + 1\n  timestamp: key * 1000"},
			[]string{`key=4 value={"f":1.10,"a":{"b":3}} timestamp=4000`},
		},
		{[]string{"set:\n  headers.a: nil\n  headers[\"x-y\"]: value.f"}, []string{`headers=[a:nil b: x-y:1.10]`}},
		{[]string{`remove: [value.s, value.gone, "value.l[1].x", headers.a, key]`}, []string{`key=nil value={"n":2,"f":1.10,"l":[1,{}]} headers=[b:]`}},
		{[]string{`flat_map: value.l`}, []string{`value=1 part=1`, `value={"x":2} part=2`}},
		{[]string{`flat_map: value.gone ?? []`}, nil},
		{
			[]string{`flat_map: words(value.s)`, `set: {key: key + value}`, `filter: value != "b"`},
			[]string{`key=ka value=a part=1`, `key=kc value=c part=3`},
		},
		{
			[]string{`flat_map: 1..3`, "switch:\n  - {when: value == 1, steps: [{map: value * 10}]}\n  - {when: value != 3, steps: [{map: -value}]}"},
			[]string{`value=10 part=1`, `value=-2 part=2`, `value=3 part=3`},
		},
		{[]string{"switch:\n  - {when: false, steps: [{fail: no}]}\n  - steps: [{map: 1}]"}, []string{`value=1`}},
	} {
		chain, r := newChain(t, c.steps...), input()
		shared := *r
		chain.push(r)
		var got []string
		for _, r := range chain.out {
			got = append(got, changes(r))
		}
		if chain.err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q and %v, want %q", c.steps, got, chain.err, c.want)
		}
		if changed := changes(shared); changed != "" {
			t.Errorf("%q wrote to shared memory: %s", c.steps, changed)
		}
	}
}

func TestFailedRecordIsUntouched(t *testing.T) {
	for step, want := range map[string]string{
		`filter: value.gone`:                           "`?? false`",
		`map: value.n / 0`:                             "division by zero",
		`set: {key: 1, value.n: 3, value.n.x: 4}`:      "cannot set value.n.x",
		`set: {headers.a: 1, timestamp: value.gone+1}`: "nil",
		`flat_map: value.gone`:                         "`?? []`",
		`log: "{{ value.gone }}"`:                      "nil",
		`fail: "{{ value.n }} is {{ value.s }}"`:       `2 is "a b\nc"`,
	} {
		chain, r := newChain(t, step), input()
		chain.push(r)
		if !strings.Contains(fmt.Sprint(chain.err), want) || len(chain.out) > 0 || changes(*r) != "" {
			t.Errorf("%s: got %v, %d records, and changes %q", step, chain.err, len(chain.out), changes(*r))
		}
	}
}

func TestLog(t *testing.T) {
	chain := newChain(t, `log: n is {{ value.n }}`)
	chain.push(input())
	if got := chain.log.String(); !strings.HasSuffix(got, `msg="n is 2" step=log record="in.jsonl, line 3"`+"\n") || len(chain.out) != 1 {
		t.Errorf("got %d records and %s", len(chain.out), got)
	}
}

func TestMistakes(t *testing.T) {
	for step, want := range map[string]string{
		`filter: len(key)`:                       "p.yaml:2:13: expected a condition",
		`filter: !value.ok`:                      "p.yaml:2:13:",
		`filter: ! value.ok`:                     "p.yaml:2:13:",
		`log: {{ key }}`:                         "quote",
		`map:`:                                   "an expression is missing",
		`set: {}`:                                "set needs a path",
		`set: {total: 1}`:                        "p.yaml:2:11: expected a path",
		`remove: []`:                             "remove needs a path",
		`remove: [key, timestamp]`:               "p.yaml:2:19: every record has a timestamp",
		`remove: value`:                          "map: nil",
		`switch: []`:                             "switch needs a branch",
		"switch:\n  - steps: []\n  - when: true": "p.yaml:4:9: no record reaches this branch",
		"switch:\n  - {when: 1, steps: {map: 1}}": "expected a condition",
		`throttle: {rate: 0}`:                     "p.yaml:2:22:",
	} {
		if _, err := load(t, step); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", step, err, want)
		}
	}
}

func TestExamplesLoad(t *testing.T) {
	for _, step := range catalog[pipelines.StepGroup] {
		if _, err := load(t, step.Example); err != nil {
			t.Error(err)
		}
	}
}

func TestCommonPathsDoNotAllocate(t *testing.T) {
	chain := newChain(t,
		`filter: value.n == 2`,
		`set: {key: value.n, value.t.u: value.n * value.f, headers.c: meta.id, timestamp: timestamp}`,
		`remove: [value.l, headers.a]`,
		`map: {s: upper(value.s), t: value.t}`,
		`flat_map: words(value.s)`,
	)
	original, r := input(), new(record.Record)
	allocations := testing.AllocsPerRun(200, func() {
		*r, chain.out = *original, chain.out[:0]
		chain.push(r)
	})
	if allocations != 0 || len(chain.out) != 3 {
		t.Errorf("got %v allocations, %d records and %v", allocations, len(chain.out), chain.err)
	}
}
