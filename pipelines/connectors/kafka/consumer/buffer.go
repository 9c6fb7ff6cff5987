package consumer

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A fetchBuffer holds fetched records until they are read into batches. The member fetches
// again only when nothing in it can be read, so no source can starve another.
type fetchBuffer struct {
	subscriptions []*Subscription
	stopOffsets   *stopOffsets
	consumer      *kgo.Client
	// ready holds the partitions with fetched records, in the order of reading.
	ready []*Partition
	// nextSource is the first to be considered for the next batch.
	nextSource int
}

func (b *fetchBuffer) add(p *Partition, fetch kgo.FetchTopicPartition) {
	p.stableEnd = fetch.LastStableOffset
	if len(p.fetched) > 0 {
		// It cannot be read yet, so its buffer must not grow.
		p.fetched, p.paused = append(p.fetched, fetch.Records...), true
		b.consumer.PauseFetchPartitions(map[string][]int32{p.Topic: {p.Number}})
		return
	}
	p.fetched = fetch.Records
	if p.IsShuffle() {
		b.ready = slices.Insert(b.ready, 0, p) // finish work before starting more
	} else {
		b.ready = append(b.ready, p)
	}
}

// fill moves shuffle batches and the records of one source into batch, and returns that
// source. The sources take turns, so that their watermarks advance together.
func (b *fetchBuffer) fill(batch *pipelines.Batch, ranges *readRanges) (source int) {
	source = b.pickSource()
	for _, p := range b.ready {
		if batch.Full() {
			break
		}
		if p.Source == source {
			b.nextSource = source + 1
		} else if p.Store == nil {
			continue
		}
		from := p.Next
		if b.fillFrom(p, batch); p.Next > from {
			*ranges = append(*ranges, offsetRange{p, from, p.Next})
		}
	}
	b.ready = slices.DeleteFunc(b.ready, func(p *Partition) bool { return len(p.fetched) == 0 })
	return source
}

// pickSource returns the first source from nextSource on that has records to read, or else 0.
func (b *fetchBuffer) pickSource() int {
	count := len(b.subscriptions)
	for i := range count {
		source := (b.nextSource + i) % count
		if slices.ContainsFunc(b.ready, func(p *Partition) bool { return p.Source == source && p.Next < b.stopOffsets.getEnd(p.PartitionID) }) {
			return source
		}
	}
	return 0
}

func (b *fetchBuffer) fillFrom(p *Partition, batch *pipelines.Batch) {
	s := b.subscriptions[max(p.Source, 0)]
	keyFormat, valueFormat := s.KeyFormat.ForTopic(p.Topic), s.ValueFormat.ForTopic(p.Topic)
	end, count := b.stopOffsets.getEnd(p.PartitionID), 0
	for _, fetched := range p.fetched {
		if fetched.Offset >= end {
			p.Next = max(p.Next, end) // the offsets in between were aborted or compacted
			break
		}
		count++
		p.Next = fetched.Offset + 1
		switch {
		case fetched.Attrs.IsControl():
			continue
		case p.IsShuffle():
			batch.AddShuffleBatch(pipelines.ShuffleBatch{Step: p.Step, Partition: p.Number, Data: fetched.Value, Store: p.Store})
		case fetched.Value == nil && s.SkipTombstones:
			continue
		default:
			read := record.Record{
				Key:       record.Value{Data: fetched.Key, Format: keyFormat},
				Value:     record.Value{Data: fetched.Value, Format: valueFormat},
				Headers:   convertHeaders(fetched.Headers),
				Timestamp: fetched.Timestamp.UnixMilli(),
				Position:  record.Position{SourcePartition: p.SourcePartition, Offset: fetched.Offset},
			}
			batch.Add(&read)
		}
		if batch.Full() {
			break
		}
	}
	for _, fetched := range p.fetched[:count] {
		fetched.Recycle()
	}
	if p.fetched = p.fetched[count:]; len(p.fetched) == 0 {
		p.fetched = nil
		if p.paused {
			p.paused = false
			b.consumer.ResumeFetchPartitions(map[string][]int32{p.Topic: {p.Number}})
		}
	}
}

func (b *fetchBuffer) dropRevoked() { b.ready = slices.DeleteFunc(b.ready, (*Partition).IsRevoked) }

func convertHeaders(headers []kgo.RecordHeader) []record.Header {
	if len(headers) == 0 {
		return nil
	}
	converted := make([]record.Header, len(headers))
	for i, h := range headers {
		converted[i] = record.Header{Name: h.Key, Value: h.Value}
	}
	return converted
}
