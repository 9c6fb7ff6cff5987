package sql_test

import (
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
	"github.com/pipectl/pipectl/runner/testutil/sqltest"
)

func TestSQLSetupErrorsAreNoDeadLetters(t *testing.T) {
	type setupCase struct{ statements, expected string }
	const unwritten = `column "x", which the sink does not write`
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		d.Exec("CREATE TABLE parent (id INT PRIMARY KEY)")
		cases := append([]setupCase{
			{"CREATE TABLE t (n INT, x INT DEFAULT 1 UNIQUE)", unwritten},
			{"CREATE TABLE t (n INT, x INT DEFAULT 0 CHECK (x > 0))", unwritten},
			{"CREATE TABLE t (n INT, x INT DEFAULT 7, FOREIGN KEY (x) REFERENCES parent (id))", unwritten},
		}, map[string][]setupCase{
			"postgres": {
				{"CREATE TABLE t (n INT, x INT GENERATED ALWAYS AS IDENTITY (MAXVALUE 2))", "reached maximum value"},
				{"CREATE SEQUENCE s START 2147483647; CREATE TABLE t (n INT, x INT DEFAULT nextval('s'))", unwritten},
				{"CREATE TABLE t (n INT, x SERIAL PRIMARY KEY); INSERT INTO t VALUES (0, 1), (0, 2), (0, 3)", unwritten},
				{"CREATE TABLE t (n INT) PARTITION BY LIST (n)", "no partition"},
				{"CREATE TABLE t (n INT, x INT NOT NULL) PARTITION BY LIST (n); CREATE TABLE p PARTITION OF t DEFAULT", "add it to columns"},
				{"CREATE DOMAIN required AS INT NOT NULL; CREATE TABLE t (n INT, x required)", unwritten},
			},
			"mysql": {
				{"CREATE TABLE t (n INT, x TINYINT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 127", unwritten},
				{"CREATE SEQUENCE s MAXVALUE 2 NOCACHE; CREATE TABLE t (n INT, x INT DEFAULT nextval(s))", "has run out"},
				{"CREATE TABLE t (n INT) PARTITION BY LIST (n) (PARTITION p VALUES IN (0))", "no partition"},
				{"CREATE TABLE t (n INT, x INT NOT NULL DEFAULT (IF(rand() < 0, 1, NULL)))", unwritten},
			},
			"sqlite": {{"CREATE TABLE T (n INT, x INT NOT NULL)", "add it to columns"}},
		}[d.Kind]...)
		for _, c := range cases {
			d.Exec("DROP TABLE IF EXISTS t")
			d.Exec(strings.Split(c.statements, "; ")...)
			testutil.ExpectContains(d.T, d.RunPipeline(testutil.StatusFailed, "table: t, columns: {n: value}", sqltest.DeadLetterYAML, "1", "2", "3"), c.expected)
			d.ExpectDeadLetters()
		}

		// A generated column is the record's.
		d.Exec("DROP TABLE t", "CREATE TABLE t (n INT, x INT GENERATED ALWAYS AS (n % 2) STORED UNIQUE)")
		d.RunPipeline(testutil.StatusOK, "table: t, columns: {n: value}", sqltest.DeadLetterYAML, "1", "2", "3")
		d.ExpectDeadLetters("3: " + d.Pick("unique", "unique", "UNIQUE"))
	})
}

func TestSQLRowSecurityWithoutPolicyIsFatal(t *testing.T) {
	sqltest.ForEach(t, []string{"postgres"}, func(d *sqltest.Database) {
		const role = "pg_monitor" // predefined, and no superuser
		d.Exec("CREATE TABLE t (n INT)", "ALTER TABLE t ENABLE ROW LEVEL SECURITY", "GRANT USAGE ON SCHEMA "+d.Schema+" TO "+role, "GRANT ALL ON t TO "+role)
		d.URL += "&role=" + role
		testutil.ExpectContains(d.T, d.RunPipeline(testutil.StatusFailed, "table: t, columns: {n: value}", sqltest.DeadLetterYAML, "1", "2"), "no policy")
		d.ExpectDeadLetters()
		d.Exec("CREATE POLICY p ON t WITH CHECK (n = 1)")
		d.RunPipeline(testutil.StatusOK, "table: t, columns: {n: value}", sqltest.DeadLetterYAML, "1", "2")
		d.ExpectDeadLetters("2: policy")
	})
}

func TestSQLFollowsAlteredColumn(t *testing.T) {
	sqltest.ForEach(t, sqltest.ServerKinds, func(d *sqltest.Database) {
		d.Exec("CREATE TABLE t (n BIGINT)")
		p := d.StartPipeline("table: t, columns: {n: value}", sqltest.DeadLetterYAML)
		alterColumn := func(declared string) { d.Exec("ALTER TABLE t " + d.Pick("MODIFY n ", "ALTER n TYPE ", "") + declared) }
		p.WriteLine(d.T, "1")
		d.WaitForRows("SELECT sum(n) FROM t", "1")
		alterColumn("DOUBLE PRECISION") // which would reinterpret the bits of a binary COPY
		p.WriteLine(d.T, "2")
		d.WaitForRows("SELECT count(*) FROM t", "2")
		d.ExpectRows("SELECT sum(n) FROM t", "3")
		alterColumn("DECIMAL(5, 1)") // which would round
		p.WriteLine(d.T, "0.25\n4")
		d.Finish(p, testutil.StatusOK)
		d.ExpectDeadLetters("3: decimal places")
		d.ExpectRows("SELECT sum(n) FROM t", "7.0")
	})
}
