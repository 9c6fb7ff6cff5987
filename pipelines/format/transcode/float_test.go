package transcode

import (
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestFloatAcceptsOnlyWhatReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 20_000 {
		digits, scale := strconv.FormatUint(random.Uint64()>>random.IntN(20)|1, 10), random.IntN(25)
		unscaled, _ := new(big.Int).SetString(digits, 10)
		exact := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
		number := exact.FloatString(scale)
		nearest, _ := exact.Float64()
		expected := strconv.FormatFloat(nearest, 'f', scale, 64) == number || strconv.FormatFloat(nearest, 'f', -1, 64) == number
		if actual, err := Float([]byte(number), 64); (err == nil) != expected || err == nil && actual != nearest {
			t.Fatalf("%s gives %v and %v, expected success=%t", number, actual, err, expected)
		}
	}
}
