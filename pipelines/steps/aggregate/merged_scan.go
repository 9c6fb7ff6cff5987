package aggregate

import (
	"bytes"
	"context"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// pageBytes is about how much a storeCursor copies out of its store at a time.
const pageBytes = 64 << 10

// A storeCursor reads all of a store in key order, a page at a time.
type storeCursor struct {
	store pipelines.Store
	page  []storedPair
	// nextKey starts the next page. It is nil after the last.
	nextKey []byte
	arena   record.Arena
}

type storedPair struct{ key, value []byte }

func (c *storeCursor) readPage() error {
	from, size := c.nextKey, 0
	c.nextKey = nil
	return c.store.Scan(from, nil, func(key, value []byte) bool {
		if size >= pageBytes {
			c.nextKey = bytes.Clone(key)
			return false
		}
		c.page, size = append(c.page, storedPair{c.arena.Copy(key), c.arena.Copy(value)}), size+len(key)+len(value)
		return true
	})
}

// scanMerged visits the keys of all stores in ascending order. visit may keep key and value.
func scanMerged(ctx context.Context, stores []pipelines.Store, visit func(key, value []byte) error) error {
	var cursors []*storeCursor
	for _, store := range stores {
		c := &storeCursor{store: store}
		if err := c.readPage(); err != nil {
			return err
		}
		cursors = append(cursors, c)
	}
	for {
		if cursors = slices.DeleteFunc(cursors, func(c *storeCursor) bool { return len(c.page) == 0 }); len(cursors) == 0 {
			return nil
		}
		c := slices.MinFunc(cursors, func(a, b *storeCursor) int { return bytes.Compare(a.page[0].key, b.page[0].key) })
		err := visit(c.page[0].key, c.page[0].value)
		if c.page = c.page[1:]; err == nil && len(c.page) == 0 && c.nextKey != nil {
			if err = ctx.Err(); err == nil {
				err = c.readPage()
			}
		}
		if err != nil {
			return err
		}
	}
}
