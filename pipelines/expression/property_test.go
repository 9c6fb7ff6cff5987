package expression

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/expr-lang/expr"
	"pgregory.net/rapid"

	"github.com/pipectl/pipectl/pipelines/record"
)

// anyForms mixes every form that has a fast path with some that have none.
var anyForms = forms{
	"any": {"‹path›", "value?.n", "‹number›", "‹text›", "‹bool›", "‹list›", "nil", "timestamp", "meta.path", "headers.none", "‹any› ?? ‹any›",
		"‹bool› ? ‹any› : ‹any›", `{z: ‹any›, "é\n": ‹any›}`, "{a: ‹any›, a: ‹any›}", "{(‹text›): 1}", "first(‹list›)", "value.s", "value"},
	"number": {"value.n", "value.m", "‹path›", "0", "2", "1.50", "9223372036854775807", "meta.offset", "-‹number›", "‹number› + ‹number›",
		"‹number› - ‹number›", "‹number› * ‹number›", "‹number› / ‹number›", "value.n % ‹number›", "len(‹text›)", "len(‹list›)", "int(‹text›)",
		"int(‹number›)", "float(‹text›)", "float(‹number›)", "abs(‹number›)", "‹path› ?? 1", "round(‹number›, 1)", "round(‹number›)",
		"floor(‹number›)", "ceil(‹number›)", "to_epoch_s(‹time›)", "to_epoch_ns(‹time›)"},
	"time": {"timestamp", "value.s", "from_epoch_s(‹number›)", "from_epoch_ms(‹number›)", "date(‹text›)", "‹path›"},
	"text": {"value.s", "key", "‹path›", `"a"`, `""`, "headers.a", "meta.id", "‹text› + ‹text›", "upper(‹text›)", "lower(‹text›)", "trim(‹text›)",
		"string(‹any›)", "toJSON(‹any›)", `‹path› ?? "b"`},
	"bool": {"true", "‹path› == nil", "‹path›", "!‹bool›", "‹bool› && ‹bool›", "‹bool› or ‹bool›", "‹any› == ‹any›", "‹path› != ‹any›",
		"‹number› == ‹number›", "‹text› == ‹text›", "‹number› < ‹number›", "‹number› >= ‹number›", "‹text› <= ‹text›", "‹path› > ‹path›",
		`‹any› in [1, 2.0, "a", nil, true]`, "‹any› not in ‹list›", "‹text› contains ‹text›", "‹text› startsWith ‹text›",
		"‹time› < ‹time›", "‹time› == ‹any›", "‹text› > ‹number›", "‹path› endsWith ‹text›", `‹text› matches "^a"`},
	"list": {"value.l", "[]", "‹path›", "[‹any›, ‹any›]", "words(‹text›)", "‹path› ?? []", "filter(‹list›, # != nil)"},
}

func (g generator) record() *record.Record {
	fields := fmt.Sprintf(`{"n":%s,"m":%s,"s":%s,"l":[%s],"a":%s,%s:%s}`, g.number(), g.number(), g.text(),
		g.several(func() string { return g.json(1) }), g.json(2), g.oneOf(`"a"`, `"b"`, `"b"`), g.json(2))
	r := recordOf(jsonValue(fields))
	switch g.below(16) {
	case 8, 9, 10:
		r.Value = typedValue(fmt.Sprintf(`{"n":%s,"m":%s,"s":%s,"l":[%[3]s,%s],"a":%s,"b":{"a":%s}}`,
			g.number(), g.number(), g.typedText(), g.typedText(), g.typedText(), g.typedText()))
	case 11:
		r.Value = record.Value{Data: []byte("2023-11-14T22:13:20.123Z"), Format: record.Time.Format()}
	case 12:
		r.Value = jsonValue(g.json(3))
	case 13:
		r.Value = jsonValue(fields[:g.below(len(fields))])
	case 14:
		r.Value = record.TextValue(g.oneOf("", "7", " a\xffb c"))
	case 15:
		r.Value = record.Value{}
	}
	r.Key = record.TextValue(g.oneOf("a", "3", "a \xff"))
	return r
}

func showAll(e *Evaluator, r *record.Record) string {
	truth, boolErr := e.Bool(r)
	datum, datumErr := e.Datum(r)
	text, textErr := e.text(r)
	text = strings.Clone(text)
	return fmt.Sprintln(show(e.TypedValue(r)), "|", showEach(e, r), "|", truth, boolErr, "|", datum.Kind, datum.Type, string(datum.AppendText(nil)), datumErr, "|", text, textErr)
}

func TestFastPathAgreesWithPlainExpr(t *testing.T) {
	var runs, fastPaths int
	checkProperty(t, func(t *rapid.T) {
		g, s := generator{t}, NewScope()
		for range 2 { // the second is bound to a scope in use
			text := g.expand(anyForms, g.oneOf(slices.Sorted(maps.Keys(anyForms))...), 1+g.below(3))
			var parsed Expr
			if parsed.UnmarshalNode(scalar(text)) != nil {
				continue // the checker saw that the kinds clash
			}
			fast := parsed.Bind(s)
			plain := plainExpr(fast)
			for range 3 {
				r := g.record()
				if got, expected := showAll(fast, r), showAll(plain, r); got != expected {
					t.Fatalf("%s on %s\nfast:  %splain: %s", text, r.Value.Data, got, expected)
				}
				if runs++; fast.fastPath(r).kind != fallback {
					fastPaths++
				}
			}
		}
	})
	if fastPaths < runs/4 {
		t.Errorf("only %d of %d cases took a shortcut", fastPaths, runs)
	}
}

// upstreamForms stays clear of the guards: no nil, no overflow, ASCII, and no use of a mapping's order.
var upstreamForms = forms{
	"int": {"value.i", "value.o.j", "2", "-‹int›", "‹int› + ‹int›", "‹int› - ‹int›", "‹int› * ‹int›", "‹int› % 3", "abs(‹int›)", "len(‹text›)",
		"len(‹list›)", "int(‹float›)", "sum(‹list›)", "sum(‹list›, # * 2)", "count(‹list›, # > 1)", "max(‹int›, ‹int›)", "min(value.l)", "value.l[-1]",
		"reduce(‹list›, #acc * 2 + #, 1)", "‹bool› ? ‹int› : ‹int›", "value.gone ?? ‹int›", `indexOf(‹text›, "b")`, "{a: ‹int›}.a", "bitxor(‹int›, 5)",
		"len(merge(value.o, {k: 1}))", "len(groupBy(‹list›, # % 2))", `get(value.o, "j")`, "last(value.l)", "timestamp.Day()"},
	"float": {"value.f", "0.25", "‹int› / 4", "‹float› * ‹int›", "‹float› + ‹float›", "‹int› - ‹float›", "‹float› ** 2", "floor(‹float›)", "ceil(‹float›)",
		"round(‹float›)", "float(‹int›)", "mean(value.l)", "median(value.l)", `(timestamp - date("2023-11-14") + duration("1m") * 2).Hours()`},
	"text": {"value.s", `"a b"`, "‹text› + ‹text›", "upper(‹text›)", "trim(‹text›)", "string(‹int›)", "‹text›[1:3]", "‹text›[-2:]", "type(‹int›)",
		`replace(‹text›, "a", "bb")`, `join(split(‹text›, " "), "-")`, "repeat(‹text›, 2)", "toBase64(‹text›)", "type(‹list›)", "type(value.f)"},
	"bool": {"true", "value.b", "!‹bool›", "‹bool› && ‹bool›", "‹bool› || ‹bool›", "‹int› < ‹float›", "‹int› == ‹float›", "‹text› >= ‹text›",
		"‹int› in ‹list›", "‹int› in 0..3", "‹text› in value.o", "‹text› contains ‹text›", `‹text› matches "a.b"`, "‹list› == ‹list›", "0 < ‹int› <= 3",
		"all(‹list›, # > 0)", "any(‹list›, # == 2)", "one(‹list›, # < 2)", "none(‹list›, # > 4)", "value.o == {j: 1}"},
	"list": {"value.l", "[1, 2]", "[‹int›, ‹int›]", "filter(‹list›, # > 1)", "map(‹list›, # + #index)", "sort(‹list›)", `sort(‹list›, "desc")`,
		"sortBy(‹list›, -#)", "uniq(‹list›)", "reverse(‹list›)", "flatten([‹list›, 1])", "take(‹list›, 2)", "‹list›[1:]", "‹list›[:-1]",
		"concat(value.l, ‹list›)", "map(1..3, #)", "values(value.o)"},
}

func TestGuardedExprAgreesWithUpstreamExpr(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		g := generator{t}
		small := func() int { return g.below(9) - 3 }
		value := map[string]any{
			"i": small(), "f": float64(small()) + 0.5, "s": g.oneOf("", "j", " a b ", "abba"), "b": g.chance(2),
			"l": []any{small(), small(), small()}, "o": map[string]any{"j": small()},
		}
		data, _ := json.Marshal(value)
		r := recordOf(jsonValue(string(data)))
		text := g.expand(upstreamForms, g.oneOf(slices.Sorted(maps.Keys(upstreamForms))...), 1+g.below(3))

		result, err := expr.Eval(text, map[string]any{"value": value, "timestamp": time.UnixMilli(r.Timestamp).UTC()})
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		var expected, got any
		encoded, _ := json.Marshal(result)
		_ = json.Unmarshal(encoded, &expected)
		datum, err := plainExpr(bind(t, NewScope(), text)).Datum(r)
		encoded, _ = datum.AppendJSON(nil)
		if _ = json.Unmarshal(encoded, &got); err != nil || !reflect.DeepEqual(got, expected) {
			t.Fatalf("%s on %s: got %v and %v, expected %v", text, data, got, err, expected)
		}
	})
}

func TestNumeralsParseAsStrconvDoes(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		digits := rapid.StringMatching(`-?(0|[1-9][0-9]{0,9})\.[0-9]{1,24}(e-?[0-9]{1,2})?`).Draw(t, "digits")
		if expected, _ := strconv.ParseFloat(digits, 64); numberOf(numeral(digits)).float() != expected {
			t.Fatalf("got %v, expected %v", numberOf(numeral(digits)).float(), expected)
		}
	})
}
