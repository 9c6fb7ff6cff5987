package protocol

import (
	"bytes"
	"sync"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Codec is plain Protocol Buffers. gRPC's own codec clears a megabyte for each
// batch that it writes or reads, and copies what it reads twice.
type Codec struct{}

// Name implements gRPC's CodecV2.
func (Codec) Name() string { return "proto" }

// Marshal keeps nothing of the message.
func (Codec) Marshal(message any) (mem.BufferSlice, error) {
	buffer := pooledBuffers.Get(0)
	var err error
	if *buffer, err = (proto.MarshalOptions{}).MarshalAppend(*buffer, message.(proto.Message)); err != nil {
		return nil, err
	}
	return mem.BufferSlice{mem.NewBuffer(buffer, pooledBuffers)}, nil
}

// Unmarshal fills an empty message. Its large columns share one new block of memory.
func (Codec) Unmarshal(data mem.BufferSlice, message any) error {
	frames := make([][]byte, len(data))
	for i, frame := range data {
		frames[i] = frame.ReadOnlyData()
	}
	return mergeInPlace(bytes.Join(frames, nil), message.(proto.Message).ProtoReflect())
}

// minSharedSize is the size from which a field is not copied.
const minSharedSize = 1 << 10

// mergeInPlace decodes wire into m, whose large bytes fields then point into it.
func mergeInPlace(wire []byte, m protoreflect.Message) error {
	merge := proto.UnmarshalOptions{Merge: true}.Unmarshal
	for len(wire) >= minSharedSize {
		number, wireType, size := protowire.ConsumeField(wire)
		if size < 0 {
			return protowire.ParseError(size)
		}
		_, _, tagSize := protowire.ConsumeTag(wire)
		content, _ := protowire.ConsumeBytes(wire[tagSize:size])
		var kind protoreflect.Kind
		field := m.Descriptor().Fields().ByNumber(number)
		if field != nil && field.Cardinality() != protoreflect.Repeated && wireType == protowire.BytesType && size >= minSharedSize {
			kind = field.Kind()
		}
		var err error
		switch kind {
		case protoreflect.BytesKind:
			m.Set(field, protoreflect.ValueOfBytes(content[:len(content):len(content)]))
		case protoreflect.MessageKind:
			err = mergeInPlace(content, m.Mutable(field).Message())
		default:
			err = merge(wire[:size], m.Interface())
		}
		if err != nil {
			return err
		}
		wire = wire[size:]
	}
	return merge(wire, m.Interface())
}

// maxPooledSize is the size of the largest buffer that is reused between batches.
const maxPooledSize = 4 << 20

var pooledBuffers = &bufferPool{}

// A bufferPool is a [mem.BufferPool] that does not clear its buffers.
type bufferPool struct{ spare sync.Pool }

func (p *bufferPool) Get(length int) *[]byte {
	if buffer, ok := p.spare.Get().(*[]byte); ok && cap(*buffer) >= length {
		*buffer = (*buffer)[:length]
		return buffer
	}
	return new(make([]byte, length))
}

func (p *bufferPool) Put(buffer *[]byte) {
	if cap(*buffer) <= maxPooledSize {
		p.spare.Put(buffer)
	}
}
