package expression

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/record"
)

func TestEach(t *testing.T) {
	for text, expected := range map[string]string{
		`words(" a\u2003é\tb\x01 ")`:   "'a' 'é' 'b\x01'",
		`words(upper(value.s) + " x")`: `'HÉLLO' 'x'`,
		`value.rows`:                   `{"z":2,"k":"b"} {"z":1.0,"k":"a"} {"z":3,"k":"b"}`,
		`[value.esc, nil, [value.f]]`:  "'aé\n' nil [1.10]",
		`map(value.rows, upper(#.k))`:  `'B' 'A' 'B'`,
		`[fromBase64("/w==")]`:         "'\xff'",
		`value.gone ?? []`:             ``,
		`value.gone`:                   "!needs a list, not nil; use ?? to give a default, as in `?? []`",
		`value.obj`:                    `!needs a list, not a mapping`,
		`[1, [fromBase64("/w==")]]`:    "!" + errNotUTF8.Error(),
	} {
		// Later steps use the scope between items.
		s := NewScope()
		other := bind(t, s, `{a: upper(value.note), n: len(value.tags)}`)
		var items []record.Value
		err := bind(t, s, text).Each(recordOf(jsonValue(sample)), func(v record.Value) {
			items = append(items, v)
			_, _ = other.Value(recordOf(jsonValue(order)))
		})
		var got []string
		for _, item := range items {
			got = append(got, show(item, nil))
		}
		if err != nil {
			got = append(got, show(record.Value{}, err))
		}
		if got := strings.Join(got, " "); got != expected {
			t.Errorf("%s: got %s, expected %s", text, got, expected)
		}
	}
}

func TestDatum(t *testing.T) {
	for text, expected := range map[string]struct {
		Datum
		json string
	}{
		`value.gone`:         {Datum{}, `null`},
		`value.id`:           {Datum{Kind: Int, Int: 9007199254740993, Data: []byte(`9007199254740993`)}, `9007199254740993`},
		`value.n + 1`:        {Datum{Kind: Int, Int: 4}, `4`},
		`value.f`:            {Datum{Kind: Decimal, Int: 110, scale: 2, Data: []byte(`1.10`)}, `1.10`},
		`value.n / 2`:        {Datum{Kind: Float, Float: 1.5}, `1.5`},
		`value.long`:         {Datum{Kind: Decimal, isLong: true, Data: []byte(`123456789012345678901234567890`)}, `123456789012345678901234567890`},
		`value.yes`:          {Datum{Kind: Other, Data: []byte(`true`)}, `true`},
		`value.list`:         {Datum{Kind: Other, Data: []byte(`[3,1.50,2]`)}, `[3,1.50,2]`},
		`value.esc`:          {Datum{Kind: Text, Data: []byte("aé\n")}, `"aé\n"`},
		`timestamp`:          {Datum{Kind: Time, Type: record.Time, Int: 1700000000123e6}, `"2023-11-14T22:13:20.123Z"`},
		`date("9999-12-31")`: {Datum{Kind: Text, Type: record.Time, Data: []byte(`9999-12-31T00:00:00Z`)}, `"9999-12-31T00:00:00Z"`},
	} {
		got, err := bind(t, NewScope(), text).Datum(recordOf(jsonValue(sample)))
		encoded, _ := got.AppendJSON(nil)
		if err != nil || fmt.Sprint(got) != fmt.Sprint(expected.Datum) || string(encoded) != expected.json {
			t.Errorf("%s: got %+v, %s, %v", text, got, encoded, err)
		}
	}
	if _, err := (Datum{Kind: Float, Float: math.Inf(1)}).AppendJSON(nil); err == nil {
		t.Error("infinity entered JSON")
	}
}

func TestAppendJSON(t *testing.T) {
	for _, c := range []struct {
		value    record.Value
		expected string
	}{
		{record.Value{}, `null`},
		{record.TextValue("a\"\n<é"), `"a\"\n<é"`},
		{record.TextValue("\xff"), `toBase64`},
		{jsonValue(" {\"a\": 1.10,\n \"a\": \"\\u00e9\"} "), `{"a":1.10,"a":"\u00e9"}`},
		{jsonValue(`{"a":1}{}`), `not JSON`},
		{jsonValue(``), `it is empty`},
	} {
		got, err := AppendJSON([]byte("x"), c.value)
		if err != nil && string(got) == "x" {
			expectContains(t, err.Error(), c.expected)
		} else if string(got) != "x"+c.expected {
			t.Errorf("got %s, expected x%s", got, c.expected)
		}
	}
}

func TestScopeScansOnce(t *testing.T) {
	s, r := NewScope(), recordOf(jsonValue(order))
	status, country := bind(t, s, `value.status`), bind(t, s, `first([value.user.country])`)
	_, _ = status.Value(r)
	scanned := s.value.clock
	if got := show(country.Value(r)); got != `'de'` || s.value.clock != scanned {
		t.Errorf("got %s, and the clock went from %d to %d", got, scanned, s.value.clock)
	}
	if got := show(bind(t, s, `value.user.email`).Value(r)); got != `'user12345@example.com'` {
		t.Errorf("an expression bound after the scan got %s", got)
	}
	r.Value.Format = record.Text
	expectContains(t, show(country.Value(r)), "text has no fields")
}

func TestAccMayChangeInPlace(t *testing.T) {
	call, err := ParseCall(scalar(`fold(0, acc.n + 1)`), aggregates)
	if err != nil {
		t.Fatal(err)
	}
	s := NewScope()
	next := call.Args[1].Bind(s)
	s.Acc = jsonValue(`{"n":1,"m":5}`)
	first := show(next.Value(nil))
	copy(s.Acc.Data, `{"m":1,"n":5}`)
	if second := show(next.Value(nil)); first != "2" || second != "6" {
		t.Errorf("got %s and %s", first, second)
	}
}

func TestOtherFormatsAndOrigins(t *testing.T) {
	wrapped := &record.Format{Decode: func(_ *record.Arena, data []byte) (record.Value, error) {
		return jsonValue(`{"n":` + string(data) + `}`), nil
	}}
	r := &record.Record{
		Key: jsonValue(`{"id": 1}`), Value: record.Value{Data: []byte("2"), Format: wrapped}, Target: "out",
		Position: record.Position{SourcePartition: &record.SourcePartition{Kind: record.FromFile, Name: "in.txt"}, Offset: 3, SubSequence: 1},
	}
	expected := `[3,{"path":"in.txt","line":3,"target":"out","id":"in.txt:3.1"}]`
	if got := show(bind(t, NewScope(), `[key.id + value.n, meta]`).Value(r)); got != expected {
		t.Errorf("got %s", got)
	}
}
