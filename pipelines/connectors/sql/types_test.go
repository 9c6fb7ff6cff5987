package sql_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
	"github.com/pipectl/pipectl/runner/testutil/sqltest"
)

// A sqlTypeCase is a column, and pairs of a JSON value and what must come of
// it: the stored value, or after ! a part of the record error.
type sqlTypeCase struct {
	declared string
	// write is the column's expression, and read the query's. In both, v is the default.
	write, read string
	pairs       []string
	// textual is set for a type that makes PostgreSQL's COPY go as text.
	textual bool
}

func sqlTypeCases(d *sqltest.Database) []sqlTypeCase {
	at := func(day, clock string) string {
		return d.Pick(day+" "+clock+"000", day+" "+clock, day+"T"+clock+"Z")
	}
	cases := []sqlTypeCase{
		{declared: "BIGINT", pairs: []string{
			"-9223372036854775808", "-9223372036854775808", `"42"`, "42", "2.0", "2", "1e3", "1000", "null", "<null>",
			"1.5", "!fraction", `"1PRIVATE"`, "!expected a number", `""`, "!expected a number", "true", "!expected a number", "9223372036854775808", "!range",
		}},
		{declared: "DECIMAL(30, 2)", textual: true, pairs: []string{
			"0.33", "0.33", `"12.25"`, "12.25", "1.230", "1.23", "125e-2", "1.25",
			"0.125", d.Pick("!decimal places", "!decimal places", "0.125"),
			"12345678901234567890.12", d.Pick("12345678901234567890.12", "12345678901234567890.12", "!declare the column as TEXT"),
		}},
		{declared: "DOUBLE PRECISION", pairs: []string{"0.1", "0.1", "3", "3", "9007199254740993", "!would change", "1e999", "!range"}},
		{declared: "BOOLEAN", pairs: []string{"true", d.Pick("1", "t", "1"), "false", d.Pick("0", "f", "0"), `"PRIVATE"`, "!true or false"}},
		{declared: "TEXT", pairs: []string{"1.10", "1.10", "true", "true", `{"b": [1, null], "a": 9007199254740993}`, `{"b":[1,null],"a":9007199254740993}`,
			`"\u00001"`, "!NUL"}},
		{declared: "TEXT", write: "fromBase64(value.v)", pairs: []string{`"/w=="`, "!not UTF-8"}},
		{declared: "VARCHAR(3)", pairs: []string{`"é😀x"`, "é😀x", `"abc "`, d.Pick("!longer", "!longer", "abc ")}},
		{declared: "JSON", pairs: []string{`{"b": {"n": 9007199254740993}, "a": ["\"\\"]}`, `{"b":{"n":9007199254740993},"a":["\"\\"]}`, `"x"`, `"x"`, "null", "<null>"}},
		{
			declared: d.Pick("BLOB", "BYTEA", "BLOB"), write: "fromBase64(value.v)", read: d.Pick("hex(v)", "upper(encode(v, 'hex'))", "typeof(v) || hex(v)"),
			pairs: []string{`"AP9cJwo="`, d.Pick("", "", "blob") + "00FF5C270A", `""`, d.Pick("", "", "blob")},
		},
		{declared: d.Pick("DATETIME(6)", "TIMESTAMP", "DATETIME"), read: d.Pick("v", "v", "v || ''"), pairs: []string{
			`"2024-06-01T01:30:00.123+02:00"`, at("2024-05-31", "23:30:00.123"), "1700000000123", at("2023-11-14", "22:13:20.123"),
			`"2024-05-31 10:00:00.001"`, at("2024-05-31", "10:00:00.001"), `"2024-02-30T00:00:00Z"`, "!out of range", `"now"`, "!not a time",
			"1700000000", "!from_epoch_s", `"2024-06-01T01:30:00.123+0200"`, at("2024-05-31", "23:30:00.123"),
		}},
		{declared: d.Pick("TIMESTAMP(0) NULL", "TIMESTAMPTZ(0)", "TIMESTAMP"), write: "date(value.v)", read: d.Pick("v", "v", "v || ''"), pairs: []string{
			`"2024-12-31T23:59:59.9Z"`, d.Pick("!Truncate", "!Truncate", "2024-12-31T23:59:59.9Z"),
		}},
		{declared: "DATE", textual: true, read: d.Pick("v", "v", "v || ''"), pairs: []string{`"2024-05-31"`, "2024-05-31", `"2024-05-31T10:00:00Z"`, "!time of day"}},
	}
	return append(cases, map[string][]sqlTypeCase{
		"mysql": {
			{declared: "BIGINT UNSIGNED", pairs: []string{"18446744073709551615", "18446744073709551615", "-1", "!range"}},
			{declared: "ENUM('a', 'b', '5')", pairs: []string{`"b"`, "b", "5", "5", "2", "!choices", `"PRIVATE"`, "!choices"}},
			{declared: "TIME", pairs: []string{`"-100:30:00"`, "-100:30:00", "130", "!expected a time of day", `"23:59:59.7"`, "!more precise"}},
			{declared: "TEXT CHARACTER SET latin1", pairs: []string{`"é"`, "é", `"PRIVATE😀"`, "!does not fit"}},
		},
		"postgres": {
			{declared: "SMALLINT", pairs: []string{"-32768", "-32768", "32767", "32767", "32768", "!range", `"-32769"`, "!range"}},
			{declared: "INT", pairs: []string{"-2147483648", "-2147483648", "2147483648", "!range"}},
			{declared: "BOOLEAN", pairs: []string{"1", "t", "256", "!range"}},
			{declared: "REAL", pairs: []string{"-0.1", "-0.1", "1e39", "!range"}},
			{declared: "INTERVAL", textual: true, write: "duration(value.v)", pairs: []string{`"-90m"`, "-01:30:00"}},
			{declared: "INTERVAL", textual: true, pairs: []string{`"1 year 2 months"`, "1 year 2 mons", "130", "!no unit"}},
			{declared: "TIME(0)", textual: true, pairs: []string{`"24:00:00"`, "24:00:00", `"23:59:59.7"`, "!more precise"}},
			{declared: "TIMETZ", textual: true, pairs: []string{`"13:30:00"`, "13:30:00+00", `"13:30:00-02:30"`, "13:30:00-02:30"}},
			{declared: "TIMESTAMPTZ(0)", write: "date(value.v).Truncate(duration('1s'))", pairs: []string{`"2024-12-31T23:59:59.9Z"`, "2024-12-31 23:59:59+00"}},
			{declared: "DOUBLE PRECISION", pairs: []string{"0.10000000000000001", "0.1", "0.123456789012345678", "!more digits"}},
			{declared: "DOUBLE PRECISION", write: "value.v / 1", pairs: []string{"0.123456789012345678", "0.12345678901234568"}},
			{declared: "INT[]", textual: true, pairs: []string{`"[1, 2]"`, "{1,2}", "[[1], [[2]]]", "!equal length", "[[]]", "!not empty"}},
			{declared: "CHAR(3)", pairs: []string{`"a"`, "a  "}},
			{declared: "JSONB", pairs: []string{`{"b": 1, "a": "é"}`, `{"a": "é", "b": 1}`, `"\u0000"`, "!NUL"}},
			{declared: "TIMESTAMPTZ", pairs: []string{`"0001-01-01T00:00:00.000001Z"`, "0001-01-01 00:00:00.000001+00", "-1", "1969-12-31 23:59:59.999+00"}},
			{declared: "TEXT[]", textual: true, pairs: []string{`["a,b", "\"\\", "NULL", null, 1]`, `{"a,b","\"\\","NULL",NULL,1}`, "[]", "{}", `"PRIVATE"`, "!expected a list"}},
			{declared: "NUMERIC(3, 1)[]", textual: true, pairs: []string{"[[1.5], [2]]", "{{1.5},{2.0}}", "[0.25]", "!decimal places", "[100]", "!range"}},
			{declared: "NUMERIC", textual: true, pairs: []string{"0.1000000000000000000000001", "0.1000000000000000000000001"}},
			{declared: "UUID", textual: true, pairs: []string{`"PRIVATE"`, "!does not fit"}},
			{declared: "TSQUERY", textual: true, pairs: []string{`"PRIVATE & &"`, "!does not fit"}},
		},
		"sqlite": {
			{declared: "STRING", pairs: []string{`"abc"`, "abc", `"7"`, "7", `"007"`, "!declare the column as TEXT"}},
			{declared: "", read: "typeof(v)", pairs: []string{"1", "integer", "1.5", "real", `"1"`, "text", "0.12345678901234567890", "text"}},
		},
	}[d.Kind]...)
}

func TestSQLTypes(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		expectTypes(d, "primary_key: id, ", sqlTypeCases(d))
		if d.Kind == "postgres" { // With no key it copies, as text or in binary.
			expectTypes(d, "", sqlTypeCases(d))
			expectTypes(d, "", slices.DeleteFunc(sqlTypeCases(d), func(c sqlTypeCase) bool { return c.textual }))
		}
	})
}

// expectTypes makes one table with all the columns, and has each record fill one of them.
func expectTypes(d *sqltest.Database, key string, cases []sqlTypeCase) {
	var declared, columns, lines, letters []string
	stored := map[string][]string{}
	for i, c := range cases {
		name := "c" + strconv.Itoa(i)
		declared = append(declared, name+" "+c.declared)
		columns = append(columns, fmt.Sprintf(`%s: "value.c == %d ? %s : nil"`, name, i, cmp.Or(c.write, "value.v")))
		if c.write == "" {
			columns[i] = name + ": value." + name
		}
		query := fmt.Sprintf("SELECT %s FROM (SELECT id, %s AS v FROM t WHERE c = %d) AS one ORDER BY id", cmp.Or(c.read, "v"), name, i)
		stored[query] = nil
		for p := 0; p < len(c.pairs); p += 2 {
			lines = append(lines, fmt.Sprintf(`{"c": %d, "v": %s, %q: %[2]s}`, i, c.pairs[p], name))
			if problem, ok := strings.CutPrefix(c.pairs[p+1], "!"); ok {
				letters = append(letters, fmt.Sprintf("%d: %s", len(lines), problem))
			} else {
				stored[query] = append(stored[query], c.pairs[p+1])
			}
		}
	}
	d.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id INT PRIMARY KEY, c INT, "+strings.Join(declared, ", ")+")")
	d.RunPipeline(testutil.StatusOK, key+"table: t, columns: {id: meta.line, c: value.c, "+strings.Join(columns, ", ")+"}", sqltest.DeadLetterYAML, lines...)
	d.ExpectDeadLetters(letters...)
	for query, expected := range stored {
		d.ExpectRows(query, expected...)
	}
}

func buildLines(n int, line func(i int) string) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = line(i)
	}
	return lines
}
