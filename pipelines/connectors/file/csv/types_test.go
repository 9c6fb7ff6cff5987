package csv

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/record"
)

// convertCell returns the typed JSON of one cell.
func convertCell(options Options, t Type, cell string) (string, error) {
	options.Columns = []string{"c"}
	object, err := options.ConvertRow([]string{cell}, map[string]Type{"c": t})
	return strings.TrimSuffix(strings.TrimPrefix(string(object), `{"c":`), "}"), err
}

func TestCellsAreConverted(t *testing.T) {
	point, comma, semicolons := Options{DecimalSeparator: '.', Separator: ';'}, Options{DecimalSeparator: ','}, Options{Separator: ';'}
	timeTag := string(record.AppendTag(nil, record.Time))
	for _, c := range []struct {
		options  Options
		t        Type
		expected map[string]string
		refused  map[string][]string
	}{
		{
			t: Number,
			expected: map[string]string{
				"9.50": "9.50", "+5": "5", ".5": "0.5", "-.5": "-0.5", "5.": "5", " 007\u00a0": "7", "1.5E+3": "1.5E+3", "\u22122": "-2", "1.234": "1.234",
				"1,234.50": "1234.50", "1,234,567": "1234567", "1 234": "1234", "1'234.5": "1234.5", "": "null", " ": "null",
				"12345678901234567890.123456789": "12345678901234567890.123456789",
			},
			refused: map[string][]string{
				"set decimal_separator": {"1,234", "1,5", "0,123", "1.234,5", "1.234.567", "1234,567", "1 234,5"},
				"is not a number":       {"$5", "5%", "N/A", "NaN", "(5)", "5-", "-", ".", "1e", "0x10", "1 2", "1_000", "--1"},
			},
		},
		{options: semicolons, t: Number, expected: map[string]string{"1.25": "1.25", "0.125": "0.125"}, refused: map[string][]string{"set decimal_separator": {"1.234"}}},
		{options: point, t: Number, expected: map[string]string{"1,234": "1234", "1.234": "1.234"}, refused: map[string][]string{"groups of three": {"1,5"}}},
		{options: comma, t: Number, expected: map[string]string{"1,234": "1.234", "-1.234,50": "-1234.50", "1.234": "1234"}, refused: map[string][]string{"groups of three": {"1.5", "1,234.5"}}},
		{
			t: Integer, expected: map[string]string{"+05": "5", "5.0": "5", "-0012": "-12", "": "null"},
			refused: map[string][]string{"declare the column as number": {"5.5", "1.23457E+15"}, "set decimal_separator": {"1.000", "1,000"}},
		},
		{t: Boolean, expected: map[string]string{"TRUE": "true", "  No  ": "false", "1": "true", "f": "false", "": "null"}, refused: map[string][]string{"is not a boolean": {"2", "wahr"}}},
		{
			t:        Time,
			expected: map[string]string{"2024-01-02 03:04:05.25+02:00": timeTag + `"2024-01-02T01:04:05.25Z"`, "2024-01-02": timeTag + `"2024-01-02T00:00:00Z"`, "": "null"},
			refused:  map[string][]string{"with the day or with the month": {"01/02/2024", "1.2.24 10:00"}, "count of days": {"45293"}, "from_epoch_s": {"1700000000"}, "out of range": {"2024-02-30"}},
		},
		{t: Text, expected: map[string]string{"007": `"007"`, "": `""`}},
	} {
		for cell, expected := range c.expected {
			if actual, err := convertCell(c.options, c.t, cell); actual != expected || err != nil {
				t.Errorf("%s %q: got %q, %v; expected %q", c.t, cell, actual, err, expected)
			}
		}
		for message, cells := range c.refused {
			for _, cell := range cells {
				if actual, err := convertCell(c.options, c.t, cell); !strings.Contains(fmt.Sprint(err), message) {
					t.Errorf("%s %q: got %q, %v; expected an error with %q", c.t, cell, actual, err, message)
				}
			}
		}
	}
}

func TestUndeclaredNumbersAreTagged(t *testing.T) {
	for expected, cells := range map[record.Type][]string{
		record.NumericCell: {"9.50", "15", "007", "-.5", "+5", " 1e3 ", "9,50", "1,234.5", "1.234.567,8"},
		0:                  {"", "-", ".", "e5", "1e", "1a", "1 a", "2024-01-02", "10.0.0.1", "12:30", "1\"", "1e3\n"},
	} {
		for _, cell := range cells {
			token, err := convertCell(Options{}, "", cell)
			if actual, _ := record.CutTag([]byte(token)); actual != expected || err != nil {
				t.Errorf("%q became %q, %v", cell, token, err)
			}
		}
	}
}

func FuzzConvertCell(f *testing.F) {
	for _, cell := range []string{"+1,234.50", "-.5e3", "007", "1 000", "TRUE", "2024-01-02 03:04"} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		for _, columnType := range []Type{"", Number, Integer, Boolean, Time} {
			token, err := convertCell(Options{}, columnType, cell)
			if err != nil || token == "null" {
				continue
			}
			if !json.Valid(record.AppendUntagged(nil, []byte(token))) {
				t.Fatalf("%s %q became %q", columnType, cell, token)
			}
			if columnType != Number && columnType != Integer || len(cell) > 12 {
				continue
			}
			digits := strings.NewReplacer(",", "", " ", "", "'", "", "\u2212", "-").Replace(cell)
			expected, _, err := big.ParseFloat(digits, 10, 200, big.ToNearestEven)
			if actual, _, _ := big.ParseFloat(token, 10, 200, big.ToNearestEven); err == nil && !strings.ContainsAny(cell, "eE") && actual.Cmp(expected) != 0 {
				t.Fatalf("%s %q became %q", columnType, cell, token)
			}
		}
	})
}
