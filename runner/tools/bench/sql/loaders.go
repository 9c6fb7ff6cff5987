package main

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"slices"
	"strings"

	_ "github.com/go-sql-driver/mysql" // the driver
	"github.com/jackc/pgx/v5"
	_ "modernc.org/sqlite" // the driver
)

// transactionRows is how many rows a hand-written loader commits at a time.
const transactionRows = 10_000

// A loader is the direct bulk insert for one database.
type loader interface {
	exec(ctx context.Context, statement string) error
	queryText(ctx context.Context, query string) (string, error)
	// insert commits the orders in one transaction.
	insert(ctx context.Context, orders []order) error
	Close() error
}

// A copyLoader uses PostgreSQL's binary COPY.
type copyLoader struct{ conn *pgx.Conn }

func openPostgres(ctx context.Context, address string) (loader, error) {
	conn, err := pgx.Connect(ctx, address)
	return copyLoader{conn}, err
}

func (l copyLoader) exec(ctx context.Context, statement string) error {
	_, err := l.conn.Exec(ctx, statement)
	return err
}

func (l copyLoader) queryText(ctx context.Context, query string) (text string, err error) {
	err = l.conn.QueryRow(ctx, query).Scan(&text)
	return text, err
}

func (l copyLoader) insert(ctx context.Context, orders []order) error {
	var values []any
	_, err := l.conn.CopyFrom(ctx, pgx.Identifier{"orders"}, columns, pgx.CopyFromSlice(len(orders), func(i int) ([]any, error) {
		values = orders[i].appendValues(values[:0])
		return values, nil
	}))
	return err
}

func (l copyLoader) Close() error { return l.conn.Close(context.Background()) }

// An insertLoader uses prepared INSERTs of many rows.
type insertLoader struct {
	*sql.DB
	statementRows int
	statements    map[int]*sql.Stmt
}

func openMySQL(_ context.Context, address string) (loader, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	return openInsertLoader("mysql", fmt.Sprintf("%s@tcp(%s)%s", u.User, u.Host, u.Path), 1000)
}

// openSQLite configures the same durability as the sink.
func openSQLite(_ context.Context, address string) (loader, error) {
	return openInsertLoader("sqlite", strings.TrimPrefix(address, "sqlite:")+"?_pragma=journal_mode(wal)&_pragma=synchronous(full)", 100)
}

func openInsertLoader(driver, source string, statementRows int) (loader, error) {
	db, err := sql.Open(driver, source)
	return &insertLoader{DB: db, statementRows: statementRows, statements: map[int]*sql.Stmt{}}, err
}

func (l *insertLoader) exec(ctx context.Context, statement string) error {
	_, err := l.ExecContext(ctx, statement)
	return err
}

func (l *insertLoader) queryText(ctx context.Context, query string) (text string, err error) {
	err = l.QueryRowContext(ctx, query).Scan(&text)
	return text, err
}

func (l *insertLoader) insert(ctx context.Context, orders []order) error {
	tx, err := l.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It fails after a commit.
	var values []any
	for part := range slices.Chunk(orders, l.statementRows) {
		statement, err := l.prepared(ctx, len(part))
		if err != nil {
			return err
		}
		values = values[:0]
		for i := range part {
			values = part[i].appendValues(values)
		}
		if _, err := tx.StmtContext(ctx, statement).ExecContext(ctx, values...); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (l *insertLoader) prepared(ctx context.Context, rows int) (_ *sql.Stmt, err error) {
	if l.statements[rows] == nil {
		row := ",(?" + strings.Repeat(",?", len(columns)-1) + ")"
		l.statements[rows], err = l.PrepareContext(ctx, "INSERT INTO orders VALUES "+strings.Repeat(row, rows)[1:])
	}
	return l.statements[rows], err
}
