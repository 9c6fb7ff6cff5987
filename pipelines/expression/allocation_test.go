package expression

import (
	"testing"

	"github.com/pipectl/pipectl/pipelines/record"
)

const transform = `{id: value.id, user: value.user.id, country: upper(value.user.country), total: value.qty * value.price}`

// fresh returns copies of a value in turn, so that no scan is saved.
func fresh(value record.Value) func() *record.Record {
	twin := record.Value{Data: append([]byte{}, value.Data...), Format: value.Format}
	a, b := recordOf(value), recordOf(twin)
	return func() *record.Record {
		a, b = b, a
		return a
	}
}

// The arena's one allocation in thousands rounds down to none.
func TestCommonFormsDoNotAllocate(t *testing.T) {
	for _, text := range []string{
		transform, `value`, `value.user`, `value.tags[1]`, `value.gone.a ?? key`, `value.status == "paid" && !(value.qty < 2.5) || false`,
		`value.qty > 2 ? -value.price / 2 : nil`, `value.user.country in ["fr", "de"]`, `lower(value.sku) + "/" + trim(value.note)`,
		`[len(value.note), len(value.tags), int("4") % 3, float(value.qty), string(value.id)]`, `headers.a + meta.id`, `{at: timestamp}`,
		`round(value.price * 1.19, 2) + 0.01`, `from_epoch_s(value.qty) < date("2024-01-02 03:04:05")`, `value.price * 0.12345678901234567`,
		`value.note contains "desk" and value.sku startsWith "SKU" and value.user.email endsWith ".com"`,
	} {
		e, next := bind(t, NewScope(), text), fresh(jsonValue(order))
		expectNoAllocations(t, text, func() error { _, err := e.Value(next()); return err })
		expectNoAllocations(t, text, func() error { _, err := e.Datum(next()); return err })
	}
	next := fresh(jsonValue(order))
	for _, text := range []string{`words(value.note)`, `words(upper(value.note))`, `value.tags`, `value.gone ?? []`} {
		e := bind(t, NewScope(), text)
		expectNoAllocations(t, text, func() error { return e.Each(next(), func(record.Value) {}) })
	}
	fill := decodeAs[Template](t, scalar(`{{ value.status }}-{{ value.qty + 1 }}`)).Bind(NewScope())
	expectNoAllocations(t, "a template", func() error { _, err := fill(next()); return err })

	s := NewScope()
	s.Acc = jsonValue(`{"n":1}`)
	fold, _ := ParseCall(scalar(`fold(0, {n: acc.n + value.qty})`), aggregates)
	step := fold.Args[1].Bind(s)
	expectNoAllocations(t, "fold", func() error { _, err := step.Value(next()); return err })
}

func expectNoAllocations(t *testing.T, name string, run func() error) {
	t.Helper()
	allocations := testing.AllocsPerRun(200, func() {
		if err := run(); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	})
	if allocations != 0 {
		t.Errorf("%s allocates %v times", name, allocations)
	}
}

func BenchmarkFilterAndMap(b *testing.B) {
	s, next := NewScope(), fresh(jsonValue(order))
	filter, shape := bind(b, s, `value.status == "paid"`), bind(b, s, transform)
	b.ReportAllocs()
	for b.Loop() {
		r := next()
		_, _ = filter.Bool(r)
		_, _ = shape.Value(r)
	}
}

func BenchmarkDatum(b *testing.B) {
	for _, c := range []struct {
		name, text string
		value      record.Value
	}{
		{"text", `value`, record.TextValue("word")},
		{"field", `value.user.country`, jsonValue(order)},
		{"product", `value.qty * value.price`, jsonValue(order)},
		{"no shortcut", `count(value.tags, # startsWith "p") + value.qty`, jsonValue(order)},
	} {
		b.Run(c.name, func(b *testing.B) {
			e, next := bind(b, NewScope(), c.text), fresh(c.value)
			b.ReportAllocs()
			for b.Loop() {
				_, _ = e.Datum(next())
			}
		})
	}
}

func BenchmarkValueOfText(b *testing.B) {
	e, r := bind(b, NewScope(), `value`), recordOf(record.TextValue("word"))
	for b.Loop() {
		_, _ = e.Value(r)
	}
}

func BenchmarkTenWords(b *testing.B) {
	e, r := bind(b, NewScope(), `words(value)`), recordOf(record.TextValue("it was the best of times and the worst thereafter"))
	b.ReportAllocs()
	for b.Loop() {
		_ = e.Each(r, func(record.Value) {})
	}
}

func BenchmarkSet(b *testing.B) {
	s, path, value := NewScope(), decodeAs[Path](b, scalar(`value.user.email`)), record.TextValue("hidden")
	original := recordOf(jsonValue(order))
	b.ReportAllocs()
	for b.Loop() {
		r := *original
		_ = path.Set(s, &r, value)
	}
}
