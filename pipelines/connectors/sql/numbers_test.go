package sql

import (
	"math"
	"math/big"
	"strconv"
	"testing"
	"time"

	"github.com/pipectl/pipectl/pipelines/expression"
)

// Whatever a numeric column accepts is the number that was written, and a
// decimal rejects only what it would have to round.
func FuzzNumbersStayExact(f *testing.F) {
	for _, seed := range []string{
		"0", "-0.00", "1.50", "1.005", "1e3", "1.5E-1", "1200e-2", ".5", "5.", "+7", "007", "1e", "1e+", ".", "-", "0x10", "1_000", "1/2",
		"9007199254740993", "9223372036854775808", "18446744073709551616", "0.1234567890123456789", "1e400", "4e-324", "1e99999",
	} {
		f.Add(seed)
	}
	types := []columnType{{family: integerFamily}, {family: decimalFamily, scale: 2}, {family: decimalFamily, numeric: true}}
	f.Fuzz(func(t *testing.T, text string) {
		_, isNumber := parseNumeral([]byte(text))
		_, _ = (&columnType{family: floatFamily}).convertNumber([]byte(text)) // must not panic
		for _, column := range types {
			c, err := column.convertNumber([]byte(text))
			if !isNumber {
				if err == nil {
					t.Fatalf("%+v took %q", column, text)
				}
				continue
			}
			expected := toExactDecimal([]byte(text))
			if column.scale == 2 && (err == nil) != new(big.Rat).Mul(expected, big.NewRat(100, 1)).IsInt() {
				t.Fatalf("%q with two places: %v", text, err)
			}
			if got := c.appendPostgres(nil); err == nil && toExactDecimal(got).Cmp(expected) != 0 {
				t.Fatalf("%+v made %s of %q", column, got, text)
			}
		}
	})
}

func TestSplitKeepsOrderWithinLimits(t *testing.T) {
	l := &layout{dialect: dialect{maxParameters: 100, maxBytes: 1000}}
	var rows []row
	for i := range 500 {
		cells := make([]cell, 3)
		cells[0].data = []byte(strconv.Itoa(i))
		rows = append(rows, row{layout: l, cells: cells, delete: i%90 > 84, size: 1 + i/250*(i%7*150)})
	}
	next := 0
	for s, part := range splitRows(rows) {
		size := 0
		for _, r := range part {
			if string(r.cells[0].data) != strconv.Itoa(next) || r.delete != s.delete {
				t.Fatalf("row %d is out of place", next)
			}
			next, size = next+1, size+r.size
		}
		if s.rows != len(part) || 3*s.rows > l.maxParameters || size > l.maxBytes {
			t.Fatalf("a statement of %+v has %d rows and %d bytes", s, len(part), size)
		}
	}
	if next != len(rows) {
		t.Fatalf("got %d rows", next)
	}
}

// Whatever text a duration column accepts is sent as a clock that means the same.
func FuzzDurationsStayExact(f *testing.F) {
	for _, seed := range []string{"-1h30m", "-00:30:00", "23:59:59.7", "13:30", "P1Y", "1 day", "2562047h47m16s", "130"} {
		f.Add(seed)
	}
	column := columnType{family: clockFamily, resolution: time.Microsecond, minDuration: math.MinInt64, maxDuration: math.MaxInt64}
	f.Fuzz(func(t *testing.T, text string) {
		parseMySQLChoices(text) // must not panic
		sent := &expression.Datum{Kind: expression.Text, Data: []byte(text)}
		if c, err := column.convertDuration(sent); err == nil {
			expected, _ := toDuration(sent)
			if actual, ok := toDuration(&expression.Datum{Kind: expression.Text, Data: c.data}); !ok || actual != expected {
				t.Fatalf("%q became %q", text, c.data)
			}
		}
	})
}
