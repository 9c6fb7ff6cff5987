package host

import (
	"bytes"
	"fmt"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/plugins/protocol"
)

// overhead is what Size counts beside a record's content.
var overhead = new(record.Record).Size()

func checkSize(r *record.Record, c content) error {
	sent := record.Record{Key: c.key, Value: c.value, Headers: r.Headers}
	if size := sent.Size() - overhead; size > pipelines.MaxRecordSize {
		return fmt.Errorf("%w: it has %d bytes, and a plugin takes %dMiB", pipelines.ErrTooLarge, size, pipelines.MaxRecordSize>>20)
	}
	return nil
}

// A content is a record's key and value as a plugin is given them.
type content struct{ key, value record.Value }

// plainContent translates formats such as Avro, for which a plugin has no schema.
func plainContent(r *record.Record, arena *record.Arena) (c content, err error) {
	if c.key, err = toPlain(r.Key, arena); err != nil {
		return c, err
	}
	c.value, err = toPlain(r.Value, arena)
	return c, err
}

func toPlain(v record.Value, arena *record.Arena) (record.Value, error) {
	if v.IsNil() && getFormat(v).Decode != nil {
		return record.Value{}, nil
	}
	return v.Plain(arena)
}

func appendRecord(out *protocol.Records, r *record.Record, c content) {
	out.Append(c.key.Data, c.value.Data, getFormat(c.key).Name, getFormat(c.value).Name, r.Timestamp)
	for _, h := range r.Headers {
		out.AppendHeader(h.Name, h.Value)
	}
}

// getFormat gives a format also to a nil value, which a handler may replace.
func getFormat(v record.Value) *record.Format {
	if v.Format == nil {
		return record.Text
	}
	return v.Format
}

// appendPlace returns scratch, for the next call.
func appendPlace(out *protocol.Places, at record.Position, target string, scratch []byte) []byte {
	topic, partition := "", int32(-1)
	if at.SourcePartition.Kind == record.FromTopic {
		topic, partition = at.SourcePartition.Name, at.SourcePartition.Partition
	}
	scratch = at.AppendID(scratch[:0])
	out.Append(topic, partition, at.Offset, scratch, target)
	return scratch
}

// A recordReader reads checked records in order. They point into the response.
type recordReader struct {
	*protocol.Records
	row                        int
	keys, values, headerValues protocol.BytesCursor
	headerNames                protocol.StringCursor
	// headers is preallocated for the remaining rows.
	headers []record.Header
	arena   record.Arena
}

func newRecordReader(r *protocol.Records) *recordReader {
	return &recordReader{
		Records: r, keys: r.GetKeys().Bytes(), values: r.GetValues().Bytes(),
		headerNames: r.GetHeaderNames().Strings(), headerValues: r.GetHeaderValues().Bytes(),
		headers: make([]record.Header, len(r.GetHeaderNames().GetLengths())),
	}
}

// read sets out to the next row, which a handler returned for in when given
// sent. out may be in. The row is used up even after an error.
func (r *recordReader) read(out, in *record.Record, sent content) error {
	out.Key = r.returnedValue(r.keys.Next(), r.KeyFormats.At(r.row), sent.key, in.Key)
	out.Value = r.returnedValue(r.values.Next(), r.ValueFormats.At(r.row), sent.value, in.Value)
	out.Timestamp, out.Headers = r.Timestamps[r.row], nil
	if n := r.HeaderCount(r.row); n > 0 {
		out.Headers, r.headers = r.headers[:n:n], r.headers[n:]
		for i := range out.Headers {
			out.Headers[i] = record.Header{Name: r.headerNames.Next(), Value: r.headerValues.Next()}
		}
	}
	r.row++
	if out.Key.Format == nil || out.Value.Format == nil {
		return errUnknownFormat
	}
	return nil
}

// returnedValue gives back the original of a translation that the handler left as it
// was, and else the types of the strings that it left.
func (r *recordReader) returnedValue(data []byte, name string, sent, original record.Value) record.Value {
	v := record.Value{Data: data, Format: returnedFormat(name, sent)}
	switch {
	case sent.Format == original.Format || v.Format != sent.Format || v.IsNil():
		return v
	case bytes.Equal(data, sent.Data):
		return original
	}
	if typed, err := original.Decoded(&r.arena); err == nil && typed.Format == record.TypedJSON {
		return expression.RestoreTags(&r.arena, typed, v)
	}
	return v
}

// returnableFormats lists the formats that need nothing but a name.
var returnableFormats = []format.Format{format.JSON, format.Text, format.Bytes, format.Int64}

var errUnknownFormat = fmt.Errorf("the handler returned a format that is neither the record's own nor one of %v", returnableFormats)

// returnedFormat returns nil for an unknown name.
func returnedFormat(name string, in record.Value) *record.Format {
	if own := getFormat(in); name == "" || name == own.Name {
		return own
	}
	for _, f := range returnableFormats {
		if f.String() == name {
			return f.Record()
		}
	}
	return nil
}
