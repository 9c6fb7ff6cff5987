package consumer

import (
	"math/bits"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A recordPool lends the client the slices that it decodes batches into, which
// would otherwise be most of all garbage. The bytes that they point to are not reused.
type recordPool struct {
	// bySize has, at n, slices with a capacity of 1<<n records.
	bySize [bits.UintSize]sync.Pool
}

var fetchedRecords recordPool

func (p *recordPool) GetRecords(n int) []kgo.Record {
	class := bits.Len(uint(max(n, 1) - 1))
	if pooled, ok := p.bySize[class].Get().(*[]kgo.Record); ok {
		return *pooled
	}
	return make([]kgo.Record, 1<<class)
}

func (p *recordPool) PutRecords(records []kgo.Record) {
	p.bySize[bits.Len(uint(len(records)-1))].Put(&records)
}
