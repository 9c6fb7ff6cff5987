package sql

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// postgresDurability ensures that a commit is on disk when it is acknowledged.
const postgresDurability = "SELECT set_config('synchronous_commit', 'local', %t) WHERE current_setting('synchronous_commit') = 'off'"

type postgresConn struct {
	conn *pgconn.PgConn
	// isPooled is set behind a pooler such as PgBouncer, where each transaction may get
	// another server session. Nothing may then be left in a session, or expected of one.
	isPooled bool
	// beginSQL starts a transaction.
	beginSQL   string
	statements map[statementShape]*postgresStatement
	// unnamed is what the unnamed prepared statement contains in this transaction, or nil.
	unnamed *postgresStatement

	// These are reused.
	keys   map[uint64]struct{}
	buffer []byte // never nil, as empty text in it would be NULL
	values [][]byte
}

func (s *postgresServer) connect(ctx context.Context) (connection, error) {
	config, settings, err := s.buildConfig()
	if err != nil {
		return nil, newValueError("%w", err)
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	c := &postgresConn{conn: conn, beginSQL: "BEGIN", statements: map[statementShape]*postgresStatement{}, keys: map[uint64]struct{}{}, buffer: []byte{}}
	// A pooler reports a fake process id, as it handles cancel requests itself.
	rows, err := c.query(ctx, "SELECT pg_backend_pid()")
	if err != nil {
		c.close()
		return nil, err
	}
	if c.isPooled = rows[0][0] != strconv.FormatUint(uint64(conn.PID()), 10); !c.isPooled {
		return setUp(ctx, c, buildSettingsSQL(settings, false))
	}
	// A pooler may drop the options of the startup packet. Those that the server does not recognize are the pooler's.
	for _, option := range parseStartupOptions(config.RuntimeParams["options"]) {
		name, value := quotePostgresText(option.name), quotePostgresText(option.value)
		c.beginSQL += fmt.Sprintf(";SELECT set_config(%s, %s, true) WHERE current_setting(%[1]s, true) <> %[2]s OR %[1]s LIKE '%%.%%'", name, value)
	}
	c.beginSQL += ";" + buildSettingsSQL(settings, true)
	return c, nil
}

// buildSettingsSQL applies settings to the session or, with isLocal, to the transaction.
func buildSettingsSQL(settings map[string]string, isLocal bool) string {
	var statements strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&statements, "SELECT set_config(%s, %s, %t);", quotePostgresText(name), quotePostgresText(settings[name]), isLocal)
	}
	return statements.String() + fmt.Sprintf(postgresDurability, isLocal)
}

// quotePostgresText returns an expression that means the same under any standard_conforming_strings.
func quotePostgresText(text string) string {
	return "convert_from(decode('" + hex.EncodeToString([]byte(text)) + "', 'hex'), 'UTF8')"
}

func (c *postgresConn) exec(ctx context.Context, statements string) error {
	c.unnamed = nil
	return c.conn.Exec(ctx, statements).Close()
}

// query returns all rows as text, in which NULL is empty.
func (c *postgresConn) query(ctx context.Context, query string, parameters ...string) (rows [][]string, err error) {
	c.unnamed = nil
	var values [][]byte
	for _, parameter := range parameters {
		values = append(values, []byte(parameter))
	}
	result := c.conn.ExecParams(ctx, query, values, nil, nil, nil)
	for result.NextRow() {
		var texts []string
		for _, value := range result.Values() {
			texts = append(texts, string(value))
		}
		rows = append(rows, texts)
	}
	_, err = result.Close()
	return rows, err
}

func (c *postgresConn) begin(ctx context.Context) error { return c.exec(ctx, c.beginSQL) }

func (c *postgresConn) runInit(ctx context.Context, statements []string) error {
	if !c.isPooled {
		return execEach(ctx, c, statements)
	}
	// One transaction keeps the statements in one server session, and leaves that clean.
	const cleanup = "SET CONSTRAINTS ALL IMMEDIATE; RESET ALL; RESET ROLE; DISCARD TEMP; COMMIT"
	err := execEach(ctx, c, slices.Concat([]string{c.beginSQL}, statements, []string{cleanup}))
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok && cause.Code == "25001" {
		return newValueError("%s, and behind a connection pooler init is one transaction; run that statement outside pipectl", cause.Message)
	}
	return err
}

func (c *postgresConn) readIdentity(ctx context.Context) (serverID, role string, err error) {
	rows, err := c.query(ctx, "SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || current_database(), session_user")
	if err != nil {
		return "", "", err
	}
	return rows[0][0], rows[0][1], nil
}

func (c *postgresConn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.conn.Close(ctx)
}
