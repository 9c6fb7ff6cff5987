package sql

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"hash/maphash"
	"iter"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

func (c *postgresConn) write(ctx context.Context, chunks iter.Seq[[]row], commonLayout *layout) error {
	if commonLayout != nil && commonLayout.canCopy {
		return c.copy(ctx, chunks, commonLayout)
	}
	for chunk := range chunks {
		if err := c.execute(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

// appendPostgres appends the text form of a cell that is not NULL.
func (c *cell) appendPostgres(dst []byte) []byte {
	switch c.kind {
	case intCell:
		return strconv.AppendInt(dst, c.bits, 10)
	case floatCell:
		return strconv.AppendFloat(dst, c.float(), 'g', -1, 64)
	case bytesCell:
		return hex.AppendEncode(append(dst, `\x`...), c.data)
	default:
		return append(dst, c.data...)
	}
}

// execute sends the statements for some rows in one round trip.
func (c *postgresConn) execute(ctx context.Context, rows []row) error {
	var batch pgconn.Batch
	for len(rows) > 0 {
		n := c.countUntilDuplicateKey(rows)
		for s, part := range splitRows(rows[:n]) {
			statement, err := c.getStatement(ctx, s)
			if err != nil {
				return err
			}
			if statement.name == "" && statement != c.unnamed {
				c.unnamed = statement
				batch.ExecParams(statement.sql, c.parameters(part), nil, nil, nil)
			} else {
				batch.ExecPrepared(statement.name, c.parameters(part), nil, nil)
			}
		}
		rows = rows[n:]
	}
	return c.conn.ExecBatch(ctx, &batch).Close()
}

var keySeed = maphash.MakeSeed()

// countUntilDuplicateKey counts the rows before the first that is another sink's, or upserts a key
// again, which one statement may not do. A clash of hashes only costs a statement.
func (c *postgresConn) countUntilDuplicateKey(rows []row) int {
	clear(c.keys)
	for n, r := range rows {
		if r.layout != rows[0].layout {
			return n
		}
		if r.delete || len(r.layout.key) == 0 {
			continue
		}
		c.buffer = c.buffer[:0]
		for _, i := range r.layout.key {
			c.buffer = append(r.cells[i].appendPostgres(c.buffer), 0)
		}
		hash := maphash.Bytes(keySeed, c.buffer)
		if _, seen := c.keys[hash]; seen {
			return n
		}
		c.keys[hash] = struct{}{}
	}
	return len(rows)
}

// A postgresStatement has no name behind a pooler: the unnamed prepared statement
// is replaced by each use, so no other client can run it.
type postgresStatement struct{ name, sql string }

func (c *postgresConn) getStatement(ctx context.Context, s statementShape) (*postgresStatement, error) {
	if c.statements[s] == nil {
		statement := &postgresStatement{sql: s.buildSQL()}
		if !c.isPooled {
			// Were a pooler to go undetected, a random name fails and cannot match another client's.
			statement.name = "pipectl_" + rand.Text()
			if _, err := c.conn.Prepare(ctx, statement.name, statement.sql, nil); err != nil {
				return nil, err
			}
		}
		c.statements[s] = statement
	}
	return c.statements[s], nil
}

// parameters returns the rows' cells as text, which is valid until the next call.
func (c *postgresConn) parameters(rows []row) [][]byte {
	c.buffer, c.values = c.buffer[:0], c.values[:0]
	for _, r := range rows {
		for i := range r.cells {
			var value []byte // NULL
			if r.cells[i].kind != nullCell {
				start := len(c.buffer)
				c.buffer = r.cells[i].appendPostgres(c.buffer)
				value = c.buffer[start:]
			}
			c.values = append(c.values, value)
		}
	}
	return c.values
}
