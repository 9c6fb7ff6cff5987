// Package sqltest gives a test an empty MySQL, PostgreSQL or SQLite database, and runs pipelines into it.
package sqltest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql" // registers the driver
	"github.com/jackc/pgx/v5/pgconn"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/pipectl/pipectl/runner/testutil"
)

// A Database is an empty database of a test's own, and a directory for its pipeline.
type Database struct {
	*testing.T
	// Kind is mysql, postgres or sqlite.
	Kind, URL, Dir string
	// Schema is the name under which the database's tables can also be reached.
	Schema string
	// Query returns each row as its values with | between them.
	Query func(statement string) ([]string, error)
}

var (
	ServerKinds = []string{"mysql", "postgres"}
	AllKinds    = []string{"mysql", "postgres", "sqlite"}
)

// ForEach runs test against each kind of database.
func ForEach(t *testing.T, kinds []string, test func(d *Database)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(NewDatabase(t, kind))
		})
	}
}

func NewDatabase(t *testing.T, kind string) *Database {
	d := &Database{T: t, Kind: kind, Dir: t.TempDir(), Schema: "pipectl_" + strings.ToLower(rand.Text())}
	map[string]func(){"mysql": d.openMySQL, "postgres": d.openPostgres, "sqlite": d.openSQLite}[kind]()
	return d
}

func (d *Database) GetServerURL() *url.URL {
	u, err := url.Parse(testutil.RequireEnv(d.T, "PIPECTL_TEST_"+strings.ToUpper(d.Kind)))
	testutil.RequireNoError(d.T, err)
	return u
}

func (d *Database) openMySQL() {
	u := d.GetServerURL()
	password, _ := u.User.Password()
	d.OpenDriver("mysql", fmt.Sprintf("%s:%s@tcp(%s)/?sql_mode='ANSI_QUOTES'&time_zone='%%2B00:00'", u.User.Username(), password, u.Host))
	d.Exec("CREATE DATABASE "+d.Schema+" CHARACTER SET utf8mb4", "USE "+d.Schema)
	d.Cleanup(func() { d.Exec("DROP DATABASE " + d.Schema) })
	u.Path = d.Schema
	d.URL = u.String()
}

func (d *Database) openPostgres() {
	u := d.GetServerURL()
	query := u.Query()
	query.Set("search_path", d.Schema)
	query.Set("timezone", "Asia/Tokyo") // which must not matter
	u.RawQuery = query.Encode()
	d.URL = u.String()
	conn, err := pgconn.Connect(d.Context(), d.URL)
	testutil.RequireNoError(d.T, err)
	d.Query = func(statement string) (lines []string, err error) {
		result := conn.ExecParams(context.Background(), statement, nil, nil, nil, nil)
		for result.NextRow() {
			lines = append(lines, formatRow(result.Values()))
		}
		_, err = result.Close()
		return lines, err
	}
	d.Exec("CREATE SCHEMA "+d.Schema, "SET timezone = 'UTC'")
	d.Cleanup(func() {
		d.Exec("DROP SCHEMA " + d.Schema + " CASCADE")
		testutil.RequireNoError(d.T, conn.Close(context.Background()))
	})
}

func (d *Database) openSQLite() {
	const name = "a 100% #1.db"
	d.URL, d.Schema = "sqlite:"+name, "main"
	d.OpenDriver("sqlite", "file:"+url.PathEscape(filepath.Join(d.Dir, name))+"?_pragma=busy_timeout(30000)&_pragma=synchronous(off)")
}

func (d *Database) OpenDriver(driver, source string) {
	db, err := sql.Open(driver, source)
	testutil.RequireNoError(d.T, err)
	db.SetMaxOpenConns(1)
	d.Cleanup(func() { testutil.RequireNoError(d.T, db.Close()) })
	d.Query = func(statement string) (lines []string, err error) {
		rows, err := db.Query(statement)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		for rows.Next() {
			names, _ := rows.Columns()
			values, targets := make([][]byte, len(names)), make([]any, len(names))
			for i := range values {
				targets[i] = &values[i]
			}
			if err := rows.Scan(targets...); err != nil {
				return nil, err
			}
			lines = append(lines, formatRow(values))
		}
		return lines, rows.Err()
	}
}

func formatRow(values [][]byte) string {
	texts := make([]string, len(values))
	for i, value := range values {
		if texts[i] = string(value); value == nil {
			texts[i] = "<null>"
		}
	}
	return strings.Join(texts, "|")
}

// Pick returns the argument that matches d.Kind.
func (d *Database) Pick(mysql, postgres, sqlite string) string {
	return map[string]string{"mysql": mysql, "postgres": postgres, "sqlite": sqlite}[d.Kind]
}

func (d *Database) Exec(statements ...string) {
	d.Helper()
	for _, statement := range statements {
		_, err := d.Query(statement)
		testutil.RequireNoError(d.T, err)
	}
}

func (d *Database) ExpectRows(query string, expected ...string) {
	d.Helper()
	got, err := d.Query(query)
	testutil.RequireNoError(d.T, err)
	if !slices.Equal(got, expected) {
		d.Fatalf("%s:\n got %q\nexpected %q", query, got, expected)
	}
}

func (d *Database) WaitForRows(query string, expected ...string) {
	d.Helper()
	testutil.WaitUntil(d.T, fmt.Sprintf("%s to give %q", query, expected), func() bool {
		got, _ := d.Query(query)
		return slices.Equal(got, expected)
	})
}

const DeadLetterYAML = "dead_letter: {file: {path: dead.jsonl}}\n"

// StartPipeline runs a pipeline from standard input to the sink with these fields. More is its other keys.
func (d *Database) StartPipeline(fields, more string) *testutil.Process {
	return testutil.Start(d.T, "run", d.WritePipeline("p.yaml", "stdin: {}", fields, more))
}

// WritePipeline returns the path of the file.
func (d *Database) WritePipeline(name, source, fields, more string) string {
	path := filepath.Join(d.Dir, name)
	yaml := fmt.Sprintf("sources: [%s]\nsinks:\n%s%s", source, FormatSink(d.URL, fields), more)
	testutil.RequireNoError(d.T, os.WriteFile(path, []byte(yaml), 0o666))
	return path
}

func FormatSink(url, fields string) string {
	return fmt.Sprintf("  - sql: {url: %q, %s}\n", url, fields)
}

// RunPipeline runs StartPipeline on lines until it exits. It returns the log.
func (d *Database) RunPipeline(status int, fields, more string, lines ...string) string {
	d.Helper()
	p := d.StartPipeline(fields, more)
	_, _ = p.Input.Write([]byte(strings.Join(lines, "\n"))) // it may stop reading
	return d.Finish(p, status)
}

func (d *Database) Finish(p *testutil.Process, expected int) string {
	d.Helper()
	_ = p.Input.Close()
	status, err := testutil.GetExitStatus(p.Wait())
	testutil.RequireNoError(d.T, err)
	if status != expected {
		d.Fatalf("got status %d, expected %d: %s", status, expected, &p.Log)
	}
	return p.Log.String()
}

// ExpectDeadLetters checks and removes the dead letters. Each of expected is the
// record's line and a part of its error, as "2: part".
func (d *Database) ExpectDeadLetters(expected ...string) {
	d.Helper()
	path := filepath.Join(d.Dir, "dead.jsonl")
	data, _ := os.ReadFile(path) // there may be none
	_ = os.Remove(path)
	var got []string
	for line := range strings.Lines(string(data)) {
		var deadLetter struct {
			Offset int
			Error  string
		}
		testutil.RequireNoError(d.T, json.Unmarshal([]byte(line), &deadLetter))
		got = append(got, fmt.Sprintf("%d: %s", deadLetter.Offset, deadLetter.Error))
	}
	if !slices.EqualFunc(got, expected, func(got, expected string) bool {
		line, part, _ := strings.Cut(expected, " ")
		return strings.HasPrefix(got, line) && strings.Contains(got, part) && !strings.Contains(got, Sensitive)
	}) {
		d.Fatalf("dead letters:\n got %q\nexpected %q", got, expected)
	}
}

// Sensitive is content that no message may contain.
const Sensitive = "PRIVATE"
