package decimal

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func generateNumeral(random *rand.Rand, maxWholeDigits, maxPlaces int) string {
	generateDigits := func(count int) (digits string) {
		for range count {
			digits += fmt.Sprint(random.IntN(10))
		}
		return digits
	}
	numeral := strings.Repeat("-", random.IntN(2)) + fmt.Sprint(1+random.IntN(9)) + generateDigits(random.IntN(maxWholeDigits))
	return strings.TrimSuffix(numeral+"."+generateDigits(random.IntN(maxPlaces+1)), ".")
}

func TestSumAgreesWithRationalsInAnyGrouping(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		maxWholeDigits, maxPlaces := 1+random.IntN(30), random.IntN(24)
		var partials [3]Sum
		expected, magnitude := new(big.Rat), 0.0
		for range 1 + random.IntN(9) {
			numeral := generateNumeral(random, maxWholeDigits, maxPlaces)
			if d, ok := Parse(numeral); ok {
				partials[random.IntN(len(partials))].Add(d)
			} else {
				partials[random.IntN(len(partials))].AddNumeral(numeral)
			}
			term, _ := new(big.Rat).SetString(numeral)
			approximation, _ := term.Float64()
			expected, magnitude = expected.Add(expected, term), magnitude+math.Abs(approximation)
		}
		var total Sum
		for _, partial := range partials {
			total.Merge(partial)
		}
		places, _ := expected.FloatPrec()
		if got := string(total.AppendExact(nil)); !total.Inexact && got != expected.FloatString(places) {
			t.Fatalf("got %s, expected %s", got, expected.FloatString(places))
		}
		if approximation, _ := expected.Float64(); math.Abs(total.Float()-approximation) > 1e-15*magnitude {
			t.Fatalf("as a float: got %v, expected %v", total.Float(), approximation)
		}
		if total.Inexact && maxWholeDigits+maxPlaces < MaxScale {
			t.Fatalf("the sum %s fits 128 bits, but became a float", expected.FloatString(places))
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"0", "-19.99", "1e-7", "1.5E+3", "9223372036854775807", "-9223372036854775808", "1.", ".5", "1e", "--1", "0.000000000000000000001"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, numeral string) {
		d, ok := Parse(numeral)
		if !ok {
			return
		}
		expected, isNumber := new(big.Rat).SetString(numeral)
		if got, _ := new(big.Rat).SetString(string(d.Append(nil))); !isNumber || got.Cmp(expected) != 0 {
			t.Fatalf("%q was read as %s", numeral, d.Append(nil))
		}
	})
}
