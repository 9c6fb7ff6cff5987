package sql_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
	"github.com/pipectl/pipectl/runner/testutil/sqltest"
)

// getAliasURLs returns the fixture's URL, an equivalent one that can share its
// connection and, for a server, one that needs a connection of its own.
func getAliasURLs(d *sqltest.Database) []string {
	if d.Kind == "sqlite" {
		testutil.RequireNoError(d.T, os.Symlink(".", filepath.Join(d.Dir, "link")))
		return []string{d.URL, strings.Replace(d.URL, "sqlite:", "sqlite:link/", 1)}
	}
	respelled := strings.NewReplacer("127.0.0.1", "localhost", "postgres:", "postgresql:", "mysql:", "mariadb:").Replace(d.URL)
	if d.Kind == "postgres" {
		return []string{d.URL, respelled + "&application_name=other", d.URL + "&statement_timeout=59s"}
	}
	return []string{d.URL, respelled, strings.TrimSuffix(d.URL, d.Schema)}
}

func TestSQLSinksKeepForeignKeyOrder(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		d.Exec("CREATE TABLE parent (id INT PRIMARY KEY)",
			"CREATE TABLE child (id INT PRIMARY KEY, parent INT NOT NULL, FOREIGN KEY (parent) REFERENCES parent (id))")
		var lines []string
		for id := range 40 {
			lines = append(lines, fmt.Sprintf(`{"parent": %d}`, id), fmt.Sprintf(`{"child": %d, "of": %[1]d}`, id))
			if id%2 == 1 {
				lines = append(lines, fmt.Sprintf(`{"child": %d, "gone": true}`, id), fmt.Sprintf(`{"parent": %d, "gone": true}`, id))
			}
		}
		lines = append(lines, `{"child": 99, "of": 99}`, `{"parent": 99}`)
		const common = ", primary_key: id, delete_when: value.gone == true, "
		for _, url := range getAliasURLs(d) {
			d.Exec("DELETE FROM child", "DELETE FROM parent")
			parentSink := sqltest.FormatSink(url, "table: "+d.Schema+".parent"+common+"columns: {id: value.parent}")
			d.RunPipeline(testutil.StatusOK, "table: child"+common+"columns: {id: value.child, parent: value.of}",
				"    when: value.child != nil\n"+parentSink+"    when: value.parent != nil\n"+sqltest.DeadLetterYAML, lines...)
			d.ExpectDeadLetters("121: " + d.Pick("foreign key", "foreign key", "FOREIGN KEY"))
			d.ExpectRows("SELECT (SELECT count(*) FROM parent), (SELECT count(*) FROM child)", "21|20")
		}
	})
}

func TestSQLSinksOnOneTableKeepOrder(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		d.Exec("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
		// The last record of an even id is an upsert, and that of an odd id a delete.
		lines := buildLines(120, func(i int) string { return fmt.Sprintf(`{"id": %d, "n": %d, "gone": %t}`, i/3, i, i%2 == 1) })
		const fields = "table: %s.t, primary_key: id, columns: {id: value.id, n: value.n}"
		for _, url := range getAliasURLs(d) {
			d.Exec("DELETE FROM t")
			deletingSink := sqltest.FormatSink(url, fmt.Sprintf(fields, d.Schema)+`, delete_when: "true"`)
			d.RunPipeline(testutil.StatusOK, fmt.Sprintf(fields, d.Schema), "    when: not value.gone\n"+deletingSink+"    when: value.gone\n", lines...)
			d.ExpectRows("SELECT count(*), sum(id % 2), sum(n - 3 * id) FROM t", "20|0|40")
		}
	})
}

// Rows of unrelated tables are regrouped within a transaction.
func TestSQLSinksStopAtOneRecord(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		d.Exec("CREATE TABLE a (n INT)", "CREATE TABLE b (n INT CHECK (n <> 700))")
		for _, invalid := range []string{"700", "0.5"} {
			d.Exec("DELETE FROM a", "DELETE FROM b")
			lines := buildLines(1000, func(i int) string { return fmt.Sprintf(`{"a": %d, "b": 1}`, i) })
			lines[700] = `{"a": 700, "b": ` + invalid + "}"
			log := d.RunPipeline(testutil.StatusFailed, "table: a, columns: {n: value.a}", sqltest.FormatSink(d.URL, "table: b, columns: {n: value.b}"), lines...)
			testutil.ExpectContains(d.T, log, "p.yaml:4:", "line 701")
			d.ExpectRows("SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM b)", "701|700")
		}
	})
}

func TestSQLSinksKeepOrderAfterStartingWithoutTheDatabase(t *testing.T) {
	sqltest.ForEach(t, sqltest.ServerKinds, func(d *sqltest.Database) {
		proxy := d.StartProxy(sqltest.Down)
		childSink := sqltest.FormatSink(strings.Replace(d.URL, "127.0.0.1", "localhost", 1),
			`init: "CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES parent (id))", table: child, columns: {id: value}`)
		p := d.StartPipeline(`init: "CREATE TABLE parent (id INT PRIMARY KEY)", table: parent, columns: {id: value}`, childSink)
		p.WriteLine(d.T, strings.Join(buildLines(30, strconv.Itoa), "\n"))
		proxy.WaitForAttempts(d.T, 3)
		proxy.SetState(sqltest.Up)
		d.Finish(p, testutil.StatusOK)
		d.ExpectRows("SELECT count(*) FROM child", "30")
	})
}
