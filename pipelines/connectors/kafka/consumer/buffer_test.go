package consumer

import (
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

func newFetchedPartition(source, recordCount int) *Partition {
	p := &Partition{SourcePartition: &record.SourcePartition{Name: strconv.Itoa(source)}, Source: source, Step: -1}
	for offset := range recordCount {
		p.fetched = append(p.fetched, &kgo.Record{Key: []byte("key"), Value: []byte("{}"), Offset: int64(offset)})
	}
	return p
}

func TestFillDoesNotAllocate(t *testing.T) {
	const recordCount = 100
	var (
		buffer  = &fetchBuffer{subscriptions: []*Subscription{{}}}
		p       = newFetchedPartition(0, recordCount)
		fetched = p.fetched
		records []record.Record
		ranges  readRanges
	)
	allocations := testing.AllocsPerRun(10, func() {
		batch := pipelines.Batch{Records: records[:0], Limit: recordCount}
		p.fetched, p.Next, ranges, buffer.ready = fetched, 0, ranges[:0], append(buffer.ready, p)
		buffer.fill(&batch, &ranges)
		records = batch.Records
	})
	if allocations != 0 || len(records) != recordCount {
		t.Errorf("%d records took %v allocations", len(records), allocations)
	}
}

func TestSourcesTakeTurnsAndNeverShareABatch(t *testing.T) {
	buffer := &fetchBuffer{
		subscriptions: []*Subscription{{}, {}, {}},
		ready:         []*Partition{newFetchedPartition(0, 25), newFetchedPartition(0, 10), newFetchedPartition(2, 15)},
	}
	var sources []int
	for len(buffer.ready) > 0 {
		batch := pipelines.Batch{Limit: 10}
		source := buffer.fill(&batch, &readRanges{})
		for _, r := range batch.Records {
			if r.SourcePartition.Name != strconv.Itoa(source) {
				t.Fatalf("a batch of source %d has a record of source %s", source, r.SourcePartition.Name)
			}
		}
		sources = append(sources, source)
	}
	if expected := []int{0, 2, 0, 2, 0, 0}; !slices.Equal(sources, expected) {
		t.Fatalf("expected the sources %v, got %v", expected, sources)
	}
}
