package sql

import (
	"context"
	"encoding/binary"
	"io"
	"iter"
	"math"
	"slices"
	"time"
)

// A binaryEncoding is a type's form in COPY's binary format, which the server reads in
// much less time than text. One column that has none makes the whole row text.
type binaryEncoding uint8

const (
	unpacked binaryEncoding = iota
	packedBytes
	packedJSONB
	packedBool
	packedInt16
	packedInt32
	// packedWord is an integer or a float of 64 bits.
	packedWord
	packedFloat32
	packedTimestamp
)

const (
	// The signature, no flags and no extension.
	binaryHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryTrailer = "\xff\xff"
	jsonbVersion  = 1
)

var postgresEpoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()

// copy streams the rows as one statement.
func (c *postgresConn) copy(ctx context.Context, chunks iter.Seq[[]row], l *layout) error {
	format, header, trailer, appendRow := "binary", binaryHeader, binaryTrailer, l.appendBinaryRow
	if slices.ContainsFunc(l.types, func(t columnType) bool { return t.packing == unpacked }) {
		format, header, trailer, appendRow = "text", "", "", appendTextRow
	}
	c.unnamed = nil
	reader, writer := io.Pipe()
	done := make(chan error)
	go func() {
		_, err := c.conn.CopyFrom(ctx, reader, "COPY "+l.target()+" FROM STDIN (FORMAT "+format+")")
		reader.Close()
		done <- err
	}()
	// A write fails only when the copy has failed, which then returns the cause.
	c.buffer = append(c.buffer[:0], header...)
	for chunk := range chunks {
		for _, r := range chunk {
			c.buffer = appendRow(c.buffer, r.cells)
		}
		if _, err := writer.Write(c.buffer); err != nil {
			break
		}
		c.buffer = c.buffer[:0]
	}
	_, _ = writer.Write(append(c.buffer, trailer...))
	writer.Close()
	return <-done
}

func (l *layout) appendBinaryRow(dst []byte, cells []cell) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(cells)))
	for i := range cells {
		dst = append(dst, 0xff, 0xff, 0xff, 0xff) // the length of NULL
		if start := len(dst); cells[i].kind != nullCell {
			dst = l.types[i].packing.append(dst, &cells[i])
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
	}
	return dst
}

// append takes a cell that is known to be in its column's range.
func (p binaryEncoding) append(dst []byte, c *cell) []byte {
	switch p {
	case packedBool:
		return append(dst, byte(c.bits))
	case packedInt16:
		return binary.BigEndian.AppendUint16(dst, uint16(c.bits))
	case packedInt32:
		return binary.BigEndian.AppendUint32(dst, uint32(c.bits))
	case packedWord:
		return binary.BigEndian.AppendUint64(dst, uint64(c.bits))
	case packedFloat32:
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(c.float())))
	case packedTimestamp:
		return binary.BigEndian.AppendUint64(dst, uint64(c.bits-postgresEpoch))
	case packedJSONB:
		return append(append(dst, jsonbVersion), c.data...)
	default:
		return append(dst, c.data...)
	}
}

// copyEscapes contains the letter that follows a backslash, for the bytes that need one.
var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r', 0: '0'}

func appendTextRow(dst []byte, cells []cell) []byte {
	for i := range cells {
		switch c := &cells[i]; c.kind {
		case nullCell:
			dst = append(dst, `\N`...)
		case textCell:
			dst = appendCopyText(dst, c.data)
		case bytesCell:
			dst = c.appendPostgres(append(dst, '\\'))
		default:
			dst = c.appendPostgres(dst)
		}
		dst = append(dst, '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst
}

func appendCopyText(dst, text []byte) []byte {
	from := 0
	for i, b := range text {
		if letter := copyEscapes[b]; letter != 0 {
			dst, from = append(append(dst, text[from:i]...), '\\', letter), i+1
			if b == 0 {
				dst = append(dst, "00"...) // or digits after it would join the octal escape
			}
		}
	}
	return append(dst, text[from:]...)
}
