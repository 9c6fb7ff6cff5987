package stateful

import (
	"encoding/binary"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// AppendWindow appends a window's start and length.
func AppendWindow(dst []byte, w record.Window) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, w.Start), w.End-w.Start)
}

// ReadWindow reads what [AppendWindow] wrote.
func ReadWindow(src *wire.Reader) record.Window {
	start := src.Int()
	return record.Window{Start: start, End: start + src.Int()}
}

func appendSourcePartition(dst []byte, p *record.SourcePartition) []byte {
	dst = binary.AppendVarint(wire.AppendString(append(dst, byte(p.Kind)), p.Name), int64(p.Partition))
	if p.Kind == record.FromQueue {
		dst = wire.AppendString(dst, p.Method)
	}
	return dst
}

// readSourcePartition allocates nothing if cache, which may be nil, has an equal one.
func readSourcePartition(src *wire.Reader, cache *SourcePartitionCache) *record.SourcePartition {
	kind, name, partition := record.SourceKind(src.Uint()), src.Bytes(), int32(src.Int())
	if kind == record.FromQueue {
		return &record.SourcePartition{Kind: kind, Name: string(name), Method: string(src.Bytes())}
	}
	var slot **record.SourcePartition
	if cache != nil {
		slot = &cache[uint32(partition)%uint32(len(cache))]
		if p := *slot; p != nil && p.Kind == kind && p.Name == string(name) && p.Partition == partition {
			return p
		}
	}
	p := &record.SourcePartition{Kind: kind, Name: string(name), Partition: partition}
	if slot != nil {
		*slot = p
	}
	return p
}

// A SourcePartitionCache lets decoded positions share their source partitions.
type SourcePartitionCache [64]*record.SourcePartition

// AppendPosition appends p with its source partition.
func AppendPosition(dst []byte, p record.Position) []byte {
	return appendOffset(appendSourcePartition(dst, p.SourcePartition), &p)
}

// appendOffset appends all of p but its source partition. Format 1 never stored a kind that has digests.
func appendOffset(dst []byte, p *record.Position) []byte {
	if dst = binary.AppendUvarint(binary.AppendVarint(dst, p.Offset), p.SubSequence); p.SourcePartition.HasDigests() {
		dst = binary.AppendUvarint(dst, p.Digest)
	}
	return dst
}

// ReadPosition reads what [AppendPosition] wrote. cache may be nil.
func ReadPosition(src *wire.Reader, cache *SourcePartitionCache) record.Position {
	return readOffset(src, readSourcePartition(src, cache))
}

func readOffset(src *wire.Reader, sourcePartition *record.SourcePartition) record.Position {
	p := record.Position{SourcePartition: sourcePartition, Offset: src.Int(), SubSequence: src.Uint()}
	if sourcePartition.HasDigests() {
		p.Digest = src.Uint()
	}
	return p
}

// AppendContent appends r's timestamp, key, value and headers. r must come from [DecodeRecord].
func AppendContent(dst []byte, r *record.Record) []byte {
	return wire.AppendHeaders(wire.AppendValue(wire.AppendValue(binary.AppendVarint(dst, r.Timestamp), r.Key), r.Value), r.Headers)
}

// ReadContent reads into r what [AppendContent] wrote.
func ReadContent(src *wire.Reader, r *record.Record) {
	r.Timestamp, r.Key, r.Value, r.Headers = src.Int(), src.Value(), src.Value(), src.Headers()
}

// DecodeRecord returns r with its key and value as text or JSON.
func DecodeRecord(r *record.Record, scope *expression.Scope) (decoded record.Record, err error) {
	decoded = *r
	if decoded.Key, err = decodeKey(r.Key, scope); err == nil {
		decoded.Value, err = r.Value.Decoded(&scope.Arena)
	}
	return decoded, err
}

func decodeKey(key record.Value, scope *expression.Scope) (record.Value, error) {
	key, err := key.Decoded(&scope.Arena)
	return scope.DetachTags(key), err
}
