package sql_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
	"github.com/pipectl/pipectl/runner/testutil/sqltest"
)

const sqlIDs = `init: "CREATE TABLE IF NOT EXISTS t (id INT PRIMARY KEY)", table: t, primary_key: id, columns: {id: value}`

func TestSQLRetriesThroughOutages(t *testing.T) {
	sqltest.ForEach(t, sqltest.ServerKinds, func(d *sqltest.Database) {
		proxy := d.StartProxy(sqltest.Down)
		p := d.StartPipeline(sqlIDs, sqltest.DeadLetterYAML)
		p.WriteLine(d.T, "-1")
		proxy.WaitForAttempts(d.T, 3)
		proxy.SetState(sqltest.Up)
		d.WaitForRows("SELECT id FROM t", "-1")

		// A lock blocks the next batch in the middle of its transaction.
		d.Exec("BEGIN", "INSERT INTO t VALUES (700)")
		p.WriteLine(d.T, strings.Join(buildLines(1000, func(i int) string { return fmt.Sprint(i) }), "\n"))
		waitUntilBlocked(d)
		proxy.SetState(sqltest.Down)
		d.Exec("ROLLBACK")
		proxy.WaitForAttempts(d.T, 1)
		proxy.SetState(sqltest.Up)

		testutil.ExpectContains(d.T, d.Finish(p, testutil.StatusOK), "starting without the database", "retrying", "cannot be reached")
		d.ExpectRows("SELECT count(*) FROM t", "1001")
		d.ExpectDeadLetters()
	})
}

// waitUntilBlocked waits until another connection is blocked on a lock of the fixture's.
func waitUntilBlocked(d *sqltest.Database) {
	d.WaitForRows(d.Pick(
		// Only a privileged user may see locks, but no statement here takes this long by itself.
		"SELECT count(*) FROM information_schema.processlist WHERE db = database() AND info LIKE 'INSERT%' AND time_ms > 300",
		"SELECT count(*) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))", ""), "1")
}

func TestSQLUnresponsiveServerDoesNotBlockSource(t *testing.T) {
	sqltest.ForEach(t, sqltest.ServerKinds, func(d *sqltest.Database) {
		proxy := d.StartProxy(sqltest.Silent)
		p := d.StartPipeline(sqlIDs+", timeout: 1s", "  - stdout: {}\n")
		p.WriteLine(d.T, "1")
		p.ExpectLine(d.T, "1")
		proxy.WaitForAttempts(d.T, 3)
		proxy.SetState(sqltest.Up)
		testutil.ExpectContains(d.T, d.Finish(p, testutil.StatusOK), "starting without the database", "timed out")
		d.ExpectRows("SELECT id FROM t", "1")
	})
}

func TestSQLRetriesConflicts(t *testing.T) {
	sqltest.ForEach(t, sqltest.ServerKinds, func(d *sqltest.Database) {
		// A sequence is not rolled back, so the trigger reports a deadlock once.
		d.Exec("CREATE TABLE t (id INT PRIMARY KEY)", "CREATE SEQUENCE tries")
		if d.Kind == "postgres" {
			d.Exec(`CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
				IF nextval('tries') = 1 THEN RAISE deadlock_detected; END IF;
				IF NEW.id = 2 THEN RAISE 'PRIVATE'; END IF;
				RETURN NEW; END $$`)
		}
		d.Exec("CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW " + d.Pick(`BEGIN
			IF nextval(tries) = 1 THEN SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = 1213; END IF;
			IF NEW.id = 2 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'PRIVATE'; END IF; END`, "EXECUTE FUNCTION f()", ""))
		testutil.ExpectContains(d.T, d.RunPipeline(testutil.StatusOK, sqlIDs, sqltest.DeadLetterYAML, "1", "2", "3"), "retrying")
		d.ExpectRows("SELECT id FROM t ORDER BY id", "1", "3")
		d.ExpectDeadLetters("2: trigger")
	})
}

func TestSQLWaitsOnRejectedPassword(t *testing.T) {
	sqltest.ForEach(t, sqltest.ServerKinds, func(d *sqltest.Database) {
		u, err := url.Parse(d.URL)
		testutil.RequireNoError(d.T, err)
		u.User = url.UserPassword(u.User.Username(), sqltest.Sensitive+"/@")
		d.URL = u.String()
		p := d.StartPipeline(sqlIDs, "    retry: {attempts: 2}\n")
		p.WriteLine(d.T, "1")
		log := d.Finish(p, testutil.StatusFailed)
		testutil.ExpectContains(d.T, log, "starting without the database", "after 2 attempts", d.Pick("Access denied", "authentication failed", ""))
		if strings.Contains(log, sqltest.Sensitive) {
			d.Fatalf("the log contains the password: %s", log)
		}
	})
}

func TestSQLWrongTableIsNoRecordError(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		d.Exec("CREATE TABLE t (id INT PRIMARY KEY, amount INT NOT NULL)")
		cases := map[string]string{
			"table: missing, columns: {id: 1}":                            "table missing: it does not exist",
			"table: t, columns: {id: 1, amuont: 1}":                       `no column "amuont"; did you mean "amount"?`,
			"table: t, columns: {id: 1}":                                  "add it to columns",
			"table: t, columns: {id: 1, amount: 1}, primary_key: amount":  d.Pick("unique index", "no unique", "UNIQUE"),
			"table: t, columns: {id: 1, amount: 1}, init: CREATE NOTHING": "running init",
		}
		// It would be gone with the first connection.
		cases[`table: brief, columns: {id: 1}, init: "CREATE TEMPORARY TABLE brief (id INT)"`] = "table brief: it does not exist"
		if d.Kind == "mysql" {
			cases[`table: m, columns: {id: 1}, init: "CREATE TABLE m (id INT) ENGINE=MyISAM"`] = "no transactions"
		}
		for fields, expected := range cases {
			testutil.ExpectContains(d.T, d.RunPipeline(testutil.StatusFailed, fields, sqltest.DeadLetterYAML, "1", "2"), "p.yaml:3:", expected)
			d.ExpectDeadLetters()
		}

		p := d.StartPipeline("table: t, columns: {id: value, amount: 1}", sqltest.DeadLetterYAML)
		p.WriteLine(d.T, "1")
		d.WaitForRows("SELECT id FROM t", "1")
		d.Exec("DROP TABLE t")
		p.WriteLine(d.T, "2")
		testutil.ExpectContains(d.T, d.Finish(p, testutil.StatusFailed), d.Pick("doesn't exist", "does not exist", "does not exist"))
		d.ExpectDeadLetters()
	})
}

func TestSQLitePathIsRelativeToPipeline(t *testing.T) {
	sqltest.ForEach(t, []string{"sqlite"}, func(d *sqltest.Database) {
		d.URL = "sqlite:data/new.db"
		d.OpenDriver("sqlite", "file:"+filepath.Join(d.Dir, "data", "new.db"))
		p := d.StartPipeline(sqlIDs, "  - stdout: {}\n")
		p.WriteLine(d.T, "1")
		p.ExpectLine(d.T, "1")
		d.WaitForRows("SELECT id FROM t", "1")
		p.SendSignal(d.T, syscall.SIGTERM)
		p.ExpectExit(d.T, testutil.StatusOK, "")
		d.ExpectRows("PRAGMA journal_mode", "wal")
	})
}

func TestSQLValidation(t *testing.T) {
	t.Parallel()
	const table = ", table: t, columns: {id: key}"
	for fields, expected := range map[string]string{
		`url: "oracle://u:PRIVATE@127.0.0.1/d"` + table:            "starts with mysql://",
		`url: "u:PRIVATE@tcp(127.0.0.1)/d"` + table:                "starts with mysql://",
		`url: "postgres://u:1/PRIVATE@127.0.0.1/d"` + table:        "write @ as %40",
		`url: "postgres://u:PRIVATE%zz@127.0.0.1/d"` + table:       "write @ as %40",
		`url: "mysql://u@127.0.0.1/d?password=PRIVATE"` + table:    "the parameters of a MySQL URL",
		`url: "sqlite::memory:"` + table:                           "the path of a file",
		`url: "sqlite:a.db", primary_key: ib` + table:              `"ib" is not one of the columns`,
		`url: "sqlite:a.db", delete_when: value.gone` + table:      "delete_when needs primary_key",
		`url: "sqlite:a.db", table: a.b.c, columns: {id: key}`:     "schema.table",
		`url: "sqlite:a.db", table: t, columns: {id: value.n +  }`: "p.yaml:2:",
	} {
		path := filepath.Join(t.TempDir(), "p.yaml")
		testutil.RequireNoError(t, os.WriteFile(path, []byte("sources: [stdin: {}]\nsinks: [sql: {"+fields+"}]"), 0o666))
		if _, err := loadPipeline(path); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), sqltest.Sensitive) {
			t.Errorf("%s: got %v, expected %q", fields, err, expected)
		}
	}
}
