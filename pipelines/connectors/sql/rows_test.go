package sql_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
	"github.com/pipectl/pipectl/runner/testutil/sqltest"
)

// sqlChanges turns {"k": …, "row": …} into a key and a value, or a tombstone.
const sqlChanges = "steps: [set: {key: string(value.k), value: value.row}]\n"

// The engine's first calls are small, so the rows under test follow others.
func sqlLeadIn(format string) []string {
	return buildLines(100, func(i int) string { return fmt.Sprintf(format, 1000+i) })
}

func TestSQLTombstoneFollowsUpsert(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		d.RunPipeline(testutil.StatusOK, `init: "CREATE TABLE t (id BIGINT PRIMARY KEY, n INT)", table: t, primary_key: id, columns: {id: key, n: value.n * 2}`, sqlChanges,
			append(sqlLeadIn(`{"k": %d, "row": {"n": 0}}`),
				`{"k": 1, "row": {"n": 1}}`, `{"k": 1}`,
				`{"k": 2}`, `{"k": 2, "row": {"n": 2}}`,
				`{"k": 3, "row": {"n": 3}}`, `{"k": 3, "row": {"n": 4}}`)...)
		d.ExpectRows("SELECT id, n FROM t WHERE id < 1000 ORDER BY id", "2|4", "3|8")
	})
}

func TestSQLFollowsChangeStream(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		random, model := rand.New(rand.NewPCG(1, 2)), map[string]int{}
		lines := buildLines(3000, func(i int) string {
			a, b, gone := random.IntN(9), random.IntN(9), random.IntN(4) == 0 || i/100 == 20
			key := fmt.Sprintf("%d|k%d", a, b)
			if model[key] = i; gone {
				delete(model, key)
			}
			return fmt.Sprintf(`{"a": %d, "b": "k%d", "n": %d, "gone": %t}`, a, b, i, gone)
		})
		d.Exec("CREATE TABLE t (n INT, a INT, b VARCHAR(9), PRIMARY KEY (a, b))")
		d.RunPipeline(testutil.StatusOK, "table: t, primary_key: [b, a], delete_when: value.gone, columns: {n: value.n, a: value.a, b: value.b}", "", lines...)
		var expected []string
		for _, key := range slices.Sorted(maps.Keys(model)) {
			expected = append(expected, key+"|"+strconv.Itoa(model[key]))
		}
		d.ExpectRows("SELECT a, b, n FROM t ORDER BY a, b", expected...)
	})
}

func TestSQLIsolatesBadRows(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		d.Exec("CREATE TABLE parent (id INT PRIMARY KEY)", "INSERT INTO parent VALUES (1)",
			`CREATE TABLE t (id INT, name VARCHAR(20) NOT NULL UNIQUE, parent INT,
				CONSTRAINT positive CHECK (id > 0), FOREIGN KEY (parent) REFERENCES parent (id))`)
		lines := buildLines(700, func(i int) string { return fmt.Sprintf(`{"id": %d, "name": "PRIVATE%[1]d", "parent": 1}`, i+1) })
		lines[1] = `{"id": 2, "name": "PRIVATE1"}`
		lines[299] = `{"id": -1, "name": "PRIVATE"}`
		lines[300] = `{"id": 301}`
		lines[301] = `{"id": "PRIVATE", "name": "x"}`
		lines[599] = `{"id": 600, "name": "PRIVATE", "parent": 2}`
		const fields = "table: t, columns: {id: value.id, name: value.name, parent: value.parent}"
		log := d.RunPipeline(testutil.StatusOK, fields, sqltest.DeadLetterYAML, lines...)
		d.ExpectDeadLetters("2: name", "300: positive", "301: name", "302: column id: expected a number", "600: "+d.Pick("foreign key", "foreign key", "FOREIGN KEY"))
		d.ExpectRows("SELECT count(*), count(DISTINCT id) FROM t", "695|695")

		// With no dead letters, nothing after the bad row is written.
		d.Exec("DELETE FROM t")
		lines[1] = `{"id": 2, "name": "b"}`
		log += d.RunPipeline(testutil.StatusFailed, fields, "", lines...)
		d.ExpectRows("SELECT count(*), max(id) FROM t", "299|299")
		if testutil.ExpectContains(d.T, log, "p.yaml:3:", "line 300"); strings.Contains(log, sqltest.Sensitive) {
			d.Fatalf("the log quotes a row: %s", log)
		}
	})
}

func TestSQLUpsertNeverTakesAnotherRow(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		d.Exec("CREATE TABLE t (id BIGINT PRIMARY KEY, mail VARCHAR(20) UNIQUE, n INT)")
		d.RunPipeline(testutil.StatusOK, "table: t, primary_key: id, columns: {id: value.id, mail: value.mail, n: value.n}", sqltest.DeadLetterYAML,
			`{"id": 9007199254740993, "mail": "PRIVATE", "n": 1}`, `{"id": 9007199254740993, "mail": "PRIVATE", "n": 2}`,
			`{"id": 2, "mail": "PRIVATE", "n": 3}`, `{"mail": "b"}`)
		d.ExpectDeadLetters("3: "+d.Pick("unique", "unique", "UNIQUE"), "4: cannot be nil")
		d.ExpectRows("SELECT id, n FROM t", "9007199254740993|2")
	})
}

func TestSQLSplitsAtParameterLimit(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		for _, size := range []struct{ rows, columns int }{{7000, 10}, {600, 300}} {
			declared := buildLines(size.columns-1, func(i int) string { return fmt.Sprintf("c%d INT", i) })
			columns := buildLines(size.columns-1, func(i int) string { return fmt.Sprintf("c%d: value.n", i) })
			d.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id INT PRIMARY KEY, "+strings.Join(declared, ", ")+")")
			lines := buildLines(size.rows, func(i int) string { return fmt.Sprintf(`{"id": %d, "n": 1}`, i) })
			lines = slices.Insert(lines, 502, `{"id": 500, "n": 2}`)
			d.RunPipeline(testutil.StatusOK, "table: t, primary_key: id, columns: {id: value.id, "+strings.Join(columns, ", ")+"}", "", lines...)
			d.ExpectRows("SELECT count(*), sum(c8) FROM t", fmt.Sprintf("%d|%d", size.rows, size.rows+1))
		}
	})
}

func TestSQLRowBeyondPacketLimit(t *testing.T) {
	sqltest.ForEach(t, []string{"mysql"}, func(d *sqltest.Database) {
		d.Exec("CREATE TABLE t (id INT, a LONGTEXT, b LONGTEXT, c LONGTEXT, d LONGTEXT, e LONGTEXT)")
		d.ExpectRows("SELECT @@max_allowed_packet", strconv.Itoa(16<<20))
		const wide = `repeat(value.s, value.n)`
		line := func(id, kib int) string {
			return fmt.Sprintf(`{"id": %d, "s": %q, "n": %d}`, id, strings.Repeat("x", 1024), kib)
		}
		d.RunPipeline(testutil.StatusOK, fmt.Sprintf("table: t, columns: {id: value.id, a: %q, b: %[1]q, c: %[1]q, d: %[1]q, e: %[1]q}", wide), sqltest.DeadLetterYAML,
			line(1, 0), line(2, 1700), line(3, 1700), line(4, 3300), line(5, 1))
		d.ExpectDeadLetters("4: too large")
		d.ExpectRows("SELECT id, length(d) DIV 1024 FROM t ORDER BY id", "1|0", "2|1700", "3|1700", "5|1")
	})
}

func TestSQLTextStaysText(t *testing.T) {
	texts := []string{`'); DROP TABLE t; --`, `\'" OR 1=1`, "a\tb\r\nc\\", `\N`, "\n\\.\n", "? $1 :a %s", "", "NULL", "007", " é😀 "}
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		const table, column = "o\"d`d; --", "se\"le`ct ?"
		quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
		d.Exec(fmt.Sprintf(`CREATE TABLE %s ("order" INT PRIMARY KEY, %s TEXT)`, quote(table), quote(column)))
		lines := buildLines(len(texts), func(i int) string { return fmt.Sprintf(`{"id": %d, "text": %q}`, i, texts[i]) })
		for _, key := range []string{"", "primary_key: order, "} {
			d.Exec("DELETE FROM " + quote(table))
			d.RunPipeline(testutil.StatusOK, fmt.Sprintf("%stable: %q, columns: {order: value.id, %q: value.text}", key, d.Schema+"."+table, column), "", lines...)
			d.ExpectRows(fmt.Sprintf(`SELECT %s FROM %s ORDER BY "order"`, quote(column), quote(table)), texts...)
		}
	})
}

func TestSQLKeepsBigIntegers(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		const steps = "steps: [map: {id: value.id, gone: value.gone == true}, set: {key: value.id}]\n"
		for _, keyType := range []string{"BIGINT", "DECIMAL(30, 0)", "VARCHAR(30)"} {
			d.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (k "+keyType+" PRIMARY KEY, n BIGINT, s TEXT)")
			d.RunPipeline(testutil.StatusOK, "table: t, primary_key: k, delete_when: value.gone, columns: {k: key, n: value.id, s: value.id}", steps,
				`{"id":9007199254740992}`, `{"id":9007199254740993}`, `{"id":9007199254740994}`,
				`{"id":9007199254740992,"gone":true}`, `{"id":9007199254740994,"gone":true}`)
			d.ExpectRows("SELECT * FROM t", "9007199254740993|9007199254740993|9007199254740993")
		}
	})
}

// These keys are equal in MySQL's default collation.
func TestSQLKeysThatDifferInCaseNeverShareARow(t *testing.T) {
	sqltest.ForEach(t, []string{"mysql"}, func(d *sqltest.Database) {
		d.Exec("CREATE TABLE t (id VARCHAR(9) CHARACTER SET latin1 PRIMARY KEY, n INT)")
		d.RunPipeline(testutil.StatusOK, "table: t, primary_key: id, columns: {id: key, n: value.n}", sqlChanges+sqltest.DeadLetterYAML,
			`{"k": "é", "row": {"n": 1}}`, `{"k": "é", "row": {"n": 2}}`, `{"k": "É", "row": {"n": 3}}`, `{"k": "E"}`,
			`{"k": "ü", "row": {"n": 4}}`, `{"k": "ü"}`)
		d.ExpectDeadLetters("3: binary collation")
		d.ExpectRows("SELECT id, n FROM t", "é|2")
	})
}

func TestSQLNilIsNeverTheCurrentTime(t *testing.T) {
	sqltest.ForEach(t, []string{"mysql"}, func(d *sqltest.Database) {
		d.Exec("CREATE TABLE t (at TIMESTAMP NOT NULL)")
		d.RunPipeline(testutil.StatusOK, "table: t, columns: {at: value.at}", sqltest.DeadLetterYAML, "{}")
		d.ExpectDeadLetters("1: not-null constraint")
	})
}
