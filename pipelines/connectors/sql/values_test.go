package sql_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines/record"
)

// A sqlValue is a value as typed JSON, and what it means to each kind of column.
// A meaning that it lacks is nil, and such a column must reject it.
type sqlValue struct {
	typedJSON, text string
	bytes           []byte
	number          *big.Rat
	nonFinite       *float64
	instant         *time.Time
	duration        *time.Duration
}

func newSQLLiteral(text string) sqlValue {
	v := sqlValue{typedJSON: text, text: text, bytes: []byte(text)}
	if v.number, _ = new(big.Rat).SetString(text); text == "true" || text == "false" {
		v.number, _ = new(big.Rat).SetString(map[string]string{"true": "1", "false": "0"}[text])
	} else if milliseconds, err := strconv.ParseInt(text, 10, 64); err == nil && (milliseconds < 1e9 || milliseconds >= 1e10) {
		v.instant = new(time.UnixMilli(milliseconds))
	}
	return v
}

func newSQLString(t record.Type, text string) sqlValue {
	quoted, _ := json.Marshal(text)
	v := sqlValue{typedJSON: string(append(record.AppendTag(nil, t), quoted...)), text: text, bytes: []byte(text)}
	if t == 0 {
		v.number = newSQLLiteral(text).number
	}
	return v
}

func newSQLBytes(data []byte) sqlValue {
	v := newSQLString(record.Bytes, base64.StdEncoding.EncodeToString(data))
	v.bytes = data
	return v
}

func newSQLTime(t record.Type, text string, instant time.Time) sqlValue {
	v := newSQLString(t, text)
	v.instant = &instant
	return v
}

func newSQLDuration(t record.Type, text string, duration time.Duration) sqlValue {
	v := newSQLString(t, text)
	v.duration = &duration
	return v
}

// generateSQLValues returns boundary values of every type, and random ones.
func generateSQLValues(random *rand.Rand) (values []sqlValue) {
	for text := range strings.FieldsSeq(`null true false 0 1 -1 2 10 24 130 255 256 2024 32768 16777217 2147483648 1700000000 1700000000123 9007199254740993
		9223372036854775807 -9223372036854775808 18446744073709551615 123456789012345678901234567890 0.1 1.50 -0.005 19.99 12345678.91 0.123456789
		0.1234567890123456789012345 1e3 1e30 1e-50 1e300 5e-324 1e999 [] [[]] [1,2] ["a",null] {} {"a":[1.10,"b"]}`) {
		values = append(values, newSQLLiteral(text))
	}
	for _, text := range []string{
		"", " ", "a", "A", "a ", "a,b", "b,a", "a,a", "it's", "abc", "abcd", "é😀", "1", "007", "1.10", "101", "x5", "true", "NaN", "NULL", "now", "\x00\x00\x00\x00\x01\x02a",
		"\\N\t\n\"{,}", "123e4567-e89b-12d3-a456-426614174000", "192.0.2.1", strings.Repeat("n", 64), strings.Repeat("é", 127) + "  ",
	} {
		values = append(values, newSQLString(0, text))
	}
	for i, f := range [...]float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		v := newSQLString(record.NonFinite, []string{"NaN", "Infinity", "-Infinity"}[i])
		v.nonFinite = &f
		values = append(values, v)
	}
	at := time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC)
	values = append(values,
		newSQLBytes([]byte{}), newSQLBytes([]byte{0, 0xff}), newSQLBytes([]byte{0xd7, 0x6d, 0xf8}), // the last is 1234 in base64
		newSQLTime(0, "2024-01-02 03:04:05", at), newSQLTime(0, "2024-01-02T03:04:05", at), newSQLTime(0, "2024-01-02 05:04:05+02:00", at),
		newSQLTime(0, "2024-01-02T05:04:05.000+0200", at), newSQLTime(0, "2024-01-02", at.Truncate(24*time.Hour)),
		newSQLTime(record.Time, "0001-01-01T00:00:00Z", time.Time{}), newSQLTime(record.Time, "9999-12-31T23:59:59.7Z", time.Unix(253402300799, 7e8)),
		newSQLDuration(0, "23:59:59.7", 24*time.Hour-300*time.Millisecond), newSQLDuration(0, "13:30", 810*time.Minute), newSQLDuration(0, "-00:30:00", -30*time.Minute),
		newSQLDuration(0, "15:30:00+02:00", 810*time.Minute), newSQLDuration(0, "-1h30m", -90*time.Minute), newSQLDuration(0, "3 days", 72*time.Hour),
		newSQLDuration(0, "PT1.5S", 1500*time.Millisecond), newSQLDuration(record.Duration, "48h0m0s", 48*time.Hour), newSQLDuration(record.Duration, "-1h30m0s", -90*time.Minute),
	)
	for _, unit := range []time.Duration{1, time.Microsecond, time.Millisecond, time.Second, time.Minute, 24 * time.Hour} {
		instant := time.Unix(0, random.Int64N(4e18)-1e18).Truncate(unit).UTC()
		duration := (time.Duration(random.Int64N(1<<50)-1<<48) >> random.IntN(12)).Truncate(unit)
		data := make([]byte, random.IntN(5))
		for i := range data {
			data[i] = byte(random.IntN(256))
		}
		values = append(values,
			newSQLTime(record.Time, instant.Format(time.RFC3339Nano), instant), newSQLDuration(record.Duration, duration.String(), duration), newSQLBytes(data),
			newSQLLiteral(fmt.Sprint(int64(random.Uint64())>>random.IntN(64))),
			newSQLLiteral(big.NewRat(random.Int64N(1e9)-5e8, 1e4).FloatString(1+random.IntN(4))),
			newSQLLiteral(fmt.Sprintf("%d.%d", random.Uint32(), random.Uint64())),
			newSQLLiteral(strconv.FormatFloat(math.Ldexp(random.NormFloat64(), random.IntN(200)-100), 'e', -1, 64)))
	}
	return values
}
