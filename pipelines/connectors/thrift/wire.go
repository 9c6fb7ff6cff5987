package thrift

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/pipectl/pipectl/pipelines/listen"
)

// noContext is for the library's protocols, which take one only to retry reads that time out.
var noContext = context.Background()

// A dialect is a protocol and a transport.
type dialect struct{ compact, framed bool }

func (d dialect) protocol(transport apache.TTransport, c *apache.TConfiguration) apache.TProtocol {
	if d.compact {
		return apache.NewTCompactProtocolConf(transport, c)
	}
	return apache.NewTBinaryProtocolConf(transport, c)
}

func (d dialect) over(data []byte) (apache.TProtocol, *apache.TMemoryBuffer) {
	buffer := &apache.TMemoryBuffer{Buffer: bytes.NewBuffer(data)}
	return d.protocol(buffer, nil), buffer
}

// A message is a whole call whose structure is sound, though it may not suit the IDL.
type message struct {
	dialect
	name     string
	kind     apache.TMessageType
	sequence int32
	// arguments is one struct.
	arguments []byte
}

const (
	frameHeaderSize = 4
	binaryMark      = 0x80
	// longestName bounds a method's name where its length is the only way to detect Thrift.
	longestName = 255
)

var (
	errNotThrift    = errors.New("the client uses neither the binary nor the compact protocol, buffered or framed")
	errTooLarge     = errors.New("the call is larger than the source's max_size")
	errTooDeep      = errors.New("the call is nested deeper than the source's max_depth")
	errBeyondFrame  = errors.New("the call is larger than its frame")
	errShortOfFrame = errors.New("the call is smaller than its frame")
)

// detectDialect detects the dialect from the first five bytes, which every message has.
// Unlike THeaderProtocol, it also supports the binary protocol that has no version and
// starts with the name's length, and allows a size limit.
func detectDialect(start []byte) (dialect, error) {
	length, next := binary.BigEndian.Uint32(start), start[frameHeaderSize]
	switch {
	case start[0] == binaryMark, length <= longestName && next >= 'A' && next <= 'z':
		return dialect{}, nil
	case start[0] == apache.COMPACT_PROTOCOL_ID:
		return dialect{compact: true}, nil
	case next == binaryMark, next == 0:
		return dialect{framed: true}, nil
	case next == apache.COMPACT_PROTOCOL_ID:
		return dialect{compact: true, framed: true}, nil
	}
	return dialect{}, errNotThrift
}

// readMessage reads one message. After an error the stream is unusable; the message is
// returned too if enough of it was read to respond.
func readMessage(stream *bufio.Reader, limits *listen.Limits) (*message, error) {
	start, err := stream.Peek(frameHeaderSize + 1)
	if err != nil {
		return nil, err
	}
	d, err := detectDialect(start)
	if err != nil {
		return nil, err
	}
	in := &limitedTransport{stream: stream, left: int64(limits.MaxSize), spent: errTooLarge}
	oversized := false
	if d.framed {
		size := int64(binary.BigEndian.Uint32(start))
		_, _ = stream.Discard(frameHeaderSize) // It was peeked at.
		if oversized = size > in.left; !oversized {
			in.left, in.spent = size, errBeyondFrame
		}
	}

	p := d.protocol(in, &apache.TConfiguration{MaxMessageSize: int32(in.left)})
	m := &message{dialect: d}
	if m.name, m.kind, m.sequence, err = p.ReadMessageBegin(noContext); err != nil {
		return nil, err
	}
	if oversized {
		return m, in.spent
	}
	header := len(in.read)
	if err := apache.Skip(noContext, p, apache.STRUCT, limits.MaxDepth+1); err != nil {
		return m, in.explain(err)
	}
	if d.framed && in.left > 0 {
		return m, errShortOfFrame
	}
	m.arguments = in.read[header:]
	return m, nil
}

// A limitedTransport is the transport for one incoming message. It keeps what is read,
// and ends where the message must: the library limits each string, but not their sum.
type limitedTransport struct {
	apache.TRichTransport // for the methods that write, which are never called
	stream                *bufio.Reader
	left                  int64
	spent                 error
	read                  []byte
}

func (b *limitedTransport) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, b.spent
	}
	n, err := b.stream.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	b.read = append(b.read, p[:n]...)
	return n, err
}

func (b *limitedTransport) ReadByte() (byte, error) {
	if b.left == 0 {
		return 0, b.spent
	}
	c, err := b.stream.ReadByte()
	b.left--
	b.read = append(b.read, c)
	return c, err
}

// explain puts the library's words for a limit into those of the pipeline file.
func (b *limitedTransport) explain(err error) error {
	if failure, ok := errors.AsType[apache.TProtocolException](err); ok {
		switch failure.TypeId() {
		case apache.SIZE_LIMIT:
			return b.spent
		case apache.DEPTH_LIMIT:
			return errTooDeep
		}
	}
	return err
}

// RemainingBytes is unknown to the library, so that running out has one error.
// Nothing is allocated on a declared size alone.
func (*limitedTransport) RemainingBytes() uint64 { return ^uint64(0) }
func (*limitedTransport) Open() error            { return nil }
func (*limitedTransport) IsOpen() bool           { return true }
func (*limitedTransport) Close() error           { return nil }

// buildResponse returns a reply or an exception to m, in m's dialect.
func (m *message) buildResponse(kind apache.TMessageType, writeBody func(apache.TProtocol) error) ([]byte, error) {
	p, buffer := m.over(make([]byte, frameHeaderSize, 128))
	if err := errors.Join(p.WriteMessageBegin(noContext, m.name, kind, m.sequence), writeBody(p)); err != nil {
		return nil, err
	}
	data := buffer.Bytes()
	if !m.framed {
		return data[frameHeaderSize:], nil
	}
	binary.BigEndian.PutUint32(data, uint32(len(data)-frameHeaderSize))
	return data, nil
}
