package sql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"iter"
)

// A driverConn is what MySQL and SQLite share: a connection of a database/sql
// driver. It is used directly, since database/sql would copy and convert every
// value again, and the sink has a pool already.
type driverConn struct {
	conn       contextConn
	statements map[statementShape]driver.Stmt
	arguments  []driver.NamedValue
}

type contextConn interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
}

func newDriverConn(conn driver.Conn) driverConn {
	return driverConn{conn: conn.(contextConn), statements: map[statementShape]driver.Stmt{}}
}

func formatQuestionMark(int) string { return "?" }

func (c *driverConn) exec(ctx context.Context, statements string) error {
	_, err := c.conn.ExecContext(ctx, statements, nil)
	return err
}

func (c *driverConn) begin(ctx context.Context) error { return c.exec(ctx, "BEGIN") }

func (c *driverConn) runInit(ctx context.Context, statements []string) error {
	return execEach(ctx, c, statements)
}

// query returns all rows as text, in which NULL is empty.
func (c *driverConn) query(ctx context.Context, query string, parameters ...string) ([][]string, error) {
	if len(parameters) == 0 {
		return readRows(c.conn.QueryContext(ctx, query, nil))
	}
	statement, err := c.conn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	arguments := make([]driver.NamedValue, len(parameters))
	for i, parameter := range parameters {
		arguments[i] = driver.NamedValue{Ordinal: i + 1, Value: parameter}
	}
	return readRows(statement.(driver.StmtQueryContext).QueryContext(ctx, arguments))
}

func readRows(rows driver.Rows, err error) ([][]string, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all [][]string
	for values := make([]driver.Value, len(rows.Columns())); ; {
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		texts := make([]string, len(values))
		for i, value := range values {
			if data, ok := value.([]byte); ok {
				texts[i] = string(data)
			} else if value != nil {
				texts[i] = fmt.Sprint(value)
			}
		}
		all = append(all, texts)
	}
}

// checkInsert has the server check the statement that writes a row.
func (c *driverConn) checkInsert(ctx context.Context, l *layout) error {
	_, err := c.getPrepared(ctx, statementShape{layout: l, rows: 1})
	return err
}

func (c *driverConn) getPrepared(ctx context.Context, s statementShape) (driver.StmtExecContext, error) {
	if c.statements[s] == nil {
		statement, err := c.conn.PrepareContext(ctx, s.buildSQL())
		if err != nil {
			return nil, err
		}
		c.statements[s] = statement
	}
	return c.statements[s].(driver.StmtExecContext), nil
}

func (c *driverConn) write(ctx context.Context, chunks iter.Seq[[]row], _ *layout) error {
	for chunk := range chunks {
		for s, rows := range splitRows(chunk) {
			statement, err := c.getPrepared(ctx, s)
			if err != nil {
				return err
			}
			c.arguments = c.arguments[:0]
			if c.appendArguments(rows); s.delete && s.layout.hasCollatedKey {
				c.appendArguments(rows)
			}
			if _, err := statement.ExecContext(ctx, c.arguments); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *driverConn) appendArguments(rows []row) {
	for _, r := range rows {
		for i := range r.cells {
			c.arguments = append(c.arguments, driver.NamedValue{Ordinal: len(c.arguments) + 1, Value: r.cells[i].boxed})
		}
	}
}

// boxArgument allocates, so it is done while encoding and not while the database waits.
func (c *cell) boxArgument() driver.Value {
	switch c.kind {
	case intCell:
		return c.bits
	case floatCell:
		return c.float()
	case textCell:
		return string(c.data)
	case bytesCell:
		if c.data == nil {
			return []byte{} // nil would be NULL
		}
		return c.data
	default:
		return nil
	}
}

func (c *driverConn) close() {
	for _, statement := range c.statements {
		_ = statement.Close()
	}
	_ = c.conn.Close()
}
