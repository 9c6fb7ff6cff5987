package main

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A recordPool reuses the slices that fetched batches are decoded into.
type recordPool struct{ slices sync.Pool }

var _ kgo.PoolRecords = (*recordPool)(nil)

func (p *recordPool) GetRecords(n int) []kgo.Record {
	if records, ok := p.slices.Get().(*[]kgo.Record); ok && cap(*records) >= n {
		return (*records)[:n]
	}
	return make([]kgo.Record, n)
}

func (p *recordPool) PutRecords(records []kgo.Record) { p.slices.Put(&records) }
