package sql_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
	"github.com/pipectl/pipectl/runner/testutil/sqltest"
)

func getPgBouncerURL(d *sqltest.Database, query string) string {
	return testutil.RequireEnv(d.T, "PIPECTL_TEST_PGBOUNCER") + "?" + query
}

func TestSQLBehindPgBouncer(t *testing.T) {
	sqltest.ForEach(t, []string{"postgres"}, func(d *sqltest.Database) {
		queries := map[string]string{"a": "search_path=" + d.Schema, "b": "options=-c%20search_path%3D" + d.Schema}
		processes := map[string]*testutil.Process{}
		for table, query := range queries {
			d.URL = getPgBouncerURL(d, query)
			fields := fmt.Sprintf(`init: ["CREATE TABLE IF NOT EXISTS %s (id INT PRIMARY KEY, name TEXT, leaked TEXT DEFAULT current_setting('pipectl.test', true))",
				"SET pipectl.test = 'leaked'"], table: %[1]s, primary_key: id, columns: {id: value, name: '"%[1]s"'}`, table)
			processes[table] = testutil.Start(d.T, "run", d.WritePipeline(table+".yaml", "stdin: {}", strings.ReplaceAll(fields, "\n\t\t\t\t", " "), ""))
		}
		for id := range 6 {
			for table, p := range processes {
				p.WriteLine(d.T, fmt.Sprint(id))
				d.WaitForRows("SELECT count(*) FROM "+table, fmt.Sprint(id+1))
			}
		}
		for table, p := range processes {
			p.WriteLine(d.T, strings.Join(buildLines(3000, func(i int) string { return fmt.Sprint(i) }), "\n"))
			d.Finish(p, testutil.StatusOK)
			d.ExpectRows("SELECT name, coalesce(leaked, ''), count(*) FROM "+table+" GROUP BY 1, 2", table+"||3000")
		}
	})
}

func TestSQLAcceptsLibpqParameters(t *testing.T) {
	sqltest.ForEach(t, []string{"postgres"}, func(d *sqltest.Database) {
		d.Exec("CREATE TABLE t (id INT, application TEXT DEFAULT current_setting('application_name'))")
		u, err := url.Parse(d.URL)
		testutil.RequireNoError(d.T, err)
		prefix, suffix := "postgres://"+u.User.String()+"@", u.Path+"?"+u.RawQuery+"&fallback_application_name=a+b&"
		urls := []string{
			prefix + u.Host + suffix + "keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=3&tcp_user_timeout=9000",
			prefix + u.Host + suffix + "keepalives=0&gssencmode=prefer&gssdelegation=0&gsslib=gssapi&sslcompression=0&replication=false&client_encoding=auto",
			prefix + u.Host + suffix + "ssl_min_protocol_version=TLSv1.2&ssl_max_protocol_version=TLSv1.3&requiressl=0&sslcrl=&connect_timeout=0",
			prefix + suffix + "hostaddr=127.0.0.1&port=" + u.Port(),
			prefix + "db.invalid:" + u.Port() + suffix + "hostaddr=127.0.0.1",
			prefix + url.PathEscape(d.Dir) + ":1," + u.Host + suffix + "load_balance_hosts=random&target_session_attrs=read-write",
		}
		for _, d.URL = range urls {
			d.RunPipeline(testutil.StatusOK, "table: t, columns: {id: value}", "    retry: {attempts: 1}\n", "1")
		}
		d.ExpectRows("SELECT application, count(*) FROM t GROUP BY 1", fmt.Sprint("a+b|", len(urls)))
	})
}
