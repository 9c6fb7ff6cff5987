package kafka

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines/record"
)

func TestConvertingRecordsDoesNotAllocate(t *testing.T) {
	records := slices.Repeat([]record.Record{{Key: record.Value{Data: []byte("key")}, Value: record.Value{Data: []byte("{}")}}}, 100)
	var converted []kgo.Record
	allocations := testing.AllocsPerRun(10, func() { converted = toKafkaRecords(converted[:0], records) })
	if allocations != 0 || len(converted) != len(records) {
		t.Errorf("%d records took %v allocations", len(converted), allocations)
	}
}
