package backend

import (
	"context"
	"encoding/binary"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// A singlePartition is the [pipelines.SourcePartitions] of a source that has no partitions.
type singlePartition struct {
	record.SourcePartition
	// hasBacklog is set while more input is known to be waiting.
	hasBacklog bool
}

func newSinglePartition(stream string) *singlePartition {
	return &singlePartition{SourcePartition: record.SourcePartition{Name: stream, Watermark: &record.Watermark{Time: record.NoTime}}}
}

func (p *singlePartition) CountPartitions(context.Context) (map[string]int, error) {
	return map[string]int{p.Name: 1}, nil
}

func (p *singlePartition) ListOwned() []*record.SourcePartition {
	return []*record.SourcePartition{&p.SourcePartition}
}

func (p *singlePartition) FindReadToEnd(context.Context, []*record.SourcePartition) (map[*record.SourcePartition]bool, error) {
	return map[*record.SourcePartition]bool{&p.SourcePartition: !p.hasBacklog}, nil
}

func (*singlePartition) IncludeInCommit(*record.SourcePartition) {}

func (p *singlePartition) appendWatermark(dst []byte) []byte {
	return wire.AppendBool(binary.AppendVarint(binary.AppendVarint(dst, p.Watermark.Time), p.Watermark.LastRecordTime), p.Watermark.Idle)
}

// decodeWatermark reads idleness as MayBeLate: windows may have closed without the partition.
func (p *singlePartition) decodeWatermark(src *wire.Reader) {
	*p.Watermark = record.Watermark{Time: src.Int(), LastRecordTime: src.Int(), MayBeLate: src.Bool()}
}
