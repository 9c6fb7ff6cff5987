package expression

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestDecimals(t *testing.T) {
	checkResults(t, jsonValue(`{"price":19.99,"tiny":-0.001,"wide":12345678901234567890.12,"padded":1.500000000000000000000}`), map[string]string{
		`0.10 + 0.20`: `0.3`, `3 * value.price`: `59.97`, `int(value.price * 100)`: `1999`, `int(float("19.99") * 100)`: `1999`,
		`0.1 + 0.2 == 0.3`: `true`, `1 / 10 == 0.1`: `true`, `1.1 - 1.1`: `0`, `.5 + 1_0.25`: `10.75`, `1e-7 + 2e-7`: `0.0000003`,
		`round(value.tiny, 2)`: `0`, `ceil(value.tiny)`: `0`, `floor(value.tiny)`: `-1`, `0 / -5`: `0`, `round(-1 / 3000, 2)`: `0`,
		`round(2.675, 2)`: `2.68`, `round(-2.5)`: `-3`, `round(1 / 3, 2) * 3`: `0.99`, `abs(value.tiny)`: `0.001`,
		`value.wide - 12345678901234567890.11`: `0.01`, `value.wide > 12345678901234567890.11`: `true`, `value.padded * 0.1`: `0.15`,
		`sum([0.1, 0.2])`: `0.3`, `mean([0.1, 0.2])`: `0.15`, `median([0.1, 0.2])`: `0.15`, `max(0.3, 0.1 + 0.2, 0.25)`: `0.3`,
		`1 / 3`: `0.3333333333333333`, `0.123456789012 * 0.123456789012`: `0.015241578753153483`,
		`div(7, 2)`: `3`, `div(-7, 2)`: `-3`, `div(9007199254740993, 1)`: `9007199254740993`,

		`div(value.price, 2)`: `!invalid operand types`, `div(1, 0)`: `!division by zero`, `div(-9223372036854775807 - 1, -1)`: `!overflows`,
	})
}

func drawDecimal(t *rapid.T) string {
	return rapid.OneOf(
		rapid.StringMatching(`-?(0|[1-9][0-9]{0,5})\.[0-9]{1,4}`),
		rapid.StringMatching(`-?(0|[1-9][0-9]{0,20})\.[0-9]{1,20}`),
		rapid.StringMatching(`-?[19][09]{0,18}\.[059]{1,20}`),
		rapid.StringMatching(`-?[1-9](\.[0-9]{1,17})?e-?[0-4]?[0-9]`),
		rapid.StringMatching(`-?92233720368547758\.0[789]|0\.0`),
	).Draw(t, "decimal")
}

func parseRational(t failer, numeral string) *big.Rat {
	t.Helper()
	r, ok := new(big.Rat).SetString(numeral)
	if !ok {
		t.Fatalf("expected a number, got %s", numeral)
	}
	return r
}

func countSignificantDigits(r *big.Rat) int {
	places, _ := r.FloatPrec()
	return len(strings.Trim(strings.Replace(r.FloatString(places), ".", "", 1), "-0"))
}

func floorRational(r *big.Rat) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Div(r.Num(), r.Denom()))
}

// The oracle is math/big's rationals, which share no code with the decimals.
func TestDecimalArithmeticAgreesWithRationals(t *testing.T) {
	scope, evaluators := NewScope(), map[string][2]*Evaluator{}
	evaluate := func(t *rapid.T, text, value string) string {
		if _, bound := evaluators[text]; !bound {
			fast := bind(t, scope, text)
			evaluators[text] = [2]*Evaluator{fast, plainExpr(fast)}
		}
		r := recordOf(jsonValue(value))
		fast, interpreted := show(evaluators[text][0].Value(r)), show(evaluators[text][1].Value(r))
		if fast != interpreted {
			t.Fatalf("%s on %s: the fast path gives %s, and the interpreter %s", text, value, fast, interpreted)
		}
		return fast
	}
	checkProperty(t, func(t *rapid.T) {
		aText, bText := drawDecimal(t), rapid.OneOf(rapid.Custom(drawDecimal), rapid.StringMatching(`-?[1-9][0-9]{0,17}`)).Draw(t, "b")
		value := fmt.Sprintf(`{"a":%s,"b":%s}`, aText, bText)
		a, b := parseRational(t, aText), parseRational(t, bText)
		order := a.Cmp(b)
		larger := map[bool]*big.Rat{true: a, false: b}[order > 0]
		for text, expected := range map[string]*big.Rat{
			"value.a + value.b": new(big.Rat).Add(a, b), "value.a - value.b": new(big.Rat).Sub(a, b), "value.a * value.b": new(big.Rat).Mul(a, b),
			"abs(value.a)": new(big.Rat).Abs(a), "-value.a": new(big.Rat).Neg(a), "floor(value.a)": floorRational(a),
			"round(value.a, 2)": parseRational(t, a.FloatString(2)), "round(value.a)": parseRational(t, a.FloatString(0)),
			"ceil(value.a)":         new(big.Rat).Neg(floorRational(new(big.Rat).Neg(a))),
			"max(value.a, value.b)": larger, "sum([value.a, value.b])": new(big.Rat).Add(a, b),
		} {
			got := evaluate(t, text, value)
			difference, _ := new(big.Rat).Sub(parseRational(t, got), expected).Float64()
			magnitude, _ := expected.Float64()
			isExact := countSignificantDigits(expected) <= 18 && (!strings.HasPrefix(text, "sum") || !strings.Contains(value, "e"))
			if isExact && difference != 0 || math.Abs(difference) > 4e-15*math.Abs(magnitude) || got == "-0" {
				t.Fatalf("%s on %s: got %s, expected %s", text, value, got, expected.FloatString(60))
			}
		}
		if got, expected := evaluate(t, "[value.a < value.b, value.a == value.b]", value), fmt.Sprintf("[%t,%t]", order < 0, order == 0); got != expected {
			t.Fatalf("comparing %s: got %s, expected %s", value, got, expected)
		}
		truncated := new(big.Int).Quo(a.Num(), a.Denom())
		if got := evaluate(t, "int(value.a)", value); truncated.IsInt64() != (got == truncated.String()) {
			t.Fatalf("int(%s): got %s, expected %s or an overflow", aText, got, truncated)
		}
	})
}
