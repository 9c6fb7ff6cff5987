package registry

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/format/avro"
	"github.com/pipectl/pipectl/pipelines/format/protobuf"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
	"github.com/pipectl/pipectl/pipelines/record"
)

const (
	// headerSize is a zero and a schema's id.
	headerSize = 5
	// keptBuffer is the largest buffer that is kept between values.
	keptBuffer = 1 << 20
)

func splitHeader(data []byte) (id uint32, rest []byte, ok bool) {
	if len(data) < headerSize || data[0] != 0 {
		return 0, nil, false
	}
	return binary.BigEndian.Uint32(data[1:]), data[headerSize:], true
}

// A reader decodes one part of a topic's records, on any goroutine.
type reader struct {
	options
	format       *record.Format
	schemas      cache[uint32, *fetched]
	topicFormats cache[string, *record.Format]
	// annotates reports whether values may be written in their format again, and so need what their JSON does not show.
	annotates func() bool
	// evolved holds, for each writer's type, how it is read as the local one.
	evolved cache[transcode.Codec, transcode.Codec]
}

// Read makes f ready for reading a part of a topic's records.
func (r *Registry) Read(b *pipelines.Builder, part Part, f *Format, s *Schema) error {
	switch {
	case f.dialect == nil:
		return rejectSchema(b, part)
	case s.File == "" && s.Message != "":
		return s.Node.Get("message").Errorf("message needs a file: a record's header names its own")
	}
	o, err := r.check(b, part, f.dialect, s)
	switch {
	case err != nil:
		return err
	case !o.usesRegistry() && o.subject != "":
		return s.Node.Get("subject").Errorf("subject needs a schema_registry, and neither id nor header: false")
	}
	pipeline := b.Pipeline // complete by the first call
	annotates := sync.OnceValue(func() bool { return part == Value && writesValues(pipeline, o.dialect) })
	if f.reader = newReader(o, annotates, nil); o.usesRegistry() && o.subject == "" {
		f.reader.format.TopicVariant = f.reader.getTopicFormat
	}
	f.variant = fmt.Sprintf("-%t-%d-%x", o.header, o.id, o.digest[:4])
	if o.subject != "" {
		f.variant += fmt.Sprintf("-%08x", crc32.ChecksumIEEE([]byte(o.subject)))
	}
	return nil
}

// writesValues reports whether a sink of the pipeline, on any cluster, writes values in dialect d.
func writesValues(pipeline *pipelines.Pipeline, d *dialect) bool {
	return slices.ContainsFunc(pipeline.Services, func(service pipelines.Service) bool {
		w, ok := service.(*writer)
		return ok && w.part == Value && w.dialect == d
	})
}

func newReader(o options, annotates func() bool, base *record.Format) *reader {
	r := &reader{options: o, annotates: annotates}
	r.format = &record.Format{Name: o.dialect.name, Decode: r.decode, Narrow: r.narrow, Base: base}
	_, _ = o.registry.readers.get(r.format, func(*record.Format) (*reader, error) { return r, nil }) // cannot fail
	return r
}

// getTopicFormat returns the format of a copy of r that has the topic's subject, which
// selects the registry context in which a schema id is looked up.
func (r *reader) getTopicFormat(topic string) *record.Format {
	format, _ := r.topicFormats.get(topic, func(topic string) (*record.Format, error) { // cannot fail
		o := r.options
		o.subject = o.getSubject(topic)
		return newReader(o, r.annotates, r.format).format, nil
	})
	return format
}

func (r *reader) fetchSchema(id uint32) (*fetched, error) {
	return r.registry.fetchSchema(schemaKey{r.subject, id})
}

func rejectSchema(b *pipelines.Builder, part Part) error {
	if !b.Node.Has(part.schemaOption) {
		return nil
	}
	return b.Node.Get(part.schemaOption).Errorf("%s needs %s: avro, protobuf or json_schema", part.schemaOption, part.formatOption)
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (r *reader) decode(arena *record.Arena, data []byte) (record.Value, error) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	return r.decodeWith(arena, data, buffer, func(whole transcode.Codec) transcode.Codec { return whole })
}

func (r *reader) narrow(fields []string) record.Decode {
	var buffer []byte
	var last, narrowed transcode.Codec
	known := map[transcode.Codec]transcode.Codec{}
	pick := func(whole transcode.Codec) transcode.Codec {
		narrower, ok := whole.(transcode.Narrower)
		if !ok {
			return whole
		}
		if whole != last {
			if known[whole] == nil {
				known[whole] = narrower.Only(fields)
			}
			last, narrowed = whole, known[whole]
		}
		return narrowed
	}
	return func(arena *record.Arena, data []byte) (record.Value, error) {
		return r.decodeWith(arena, data, &buffer, pick)
	}
}

// decodeWith decodes data with pick's variant of the codec that its header names.
func (r *reader) decodeWith(arena *record.Arena, data []byte, buffer *[]byte, pick func(transcode.Codec) transcode.Codec) (record.Value, error) {
	codec, payload, err := r.getCodec(data)
	var json []byte
	if err == nil {
		codec = pick(codec)
		if annotator, ok := codec.(transcode.Annotator); ok && r.annotates() {
			json, err = annotator.AppendAnnotatedJSON((*buffer)[:0], payload)
		} else {
			json, err = codec.AppendJSON((*buffer)[:0], payload)
		}
	}
	if err != nil {
		return record.Value{}, fmt.Errorf("cannot read the %s as %s: %w%s", r.part.name, r.dialect.name, err, r.hint(data))
	}
	if cap(json) <= keptBuffer {
		*buffer = json
	}
	valueType, json := record.CutTag(json)
	if json[0] != '"' {
		return record.JSONValue(arena.Copy(json)), nil
	}
	// As text, a key equals the same key from any other format.
	text, err := jsontext.AppendUnquote(json[len(json):], json)
	return record.Value{Data: arena.Copy(text), Format: valueType.Format()}, err
}

func (r *reader) hint(data []byte) string {
	if id, _, ok := splitHeader(data); ok && !r.header {
		return fmt.Sprintf("; if it starts with Confluent's header, it needs a schema_registry, or %s.id: %d", r.part.schemaOption, id)
	}
	return ""
}

// getCodec returns the codec that the header of data names, and data without that header.
func (r *reader) getCodec(data []byte) (transcode.Codec, []byte, error) {
	if !r.header {
		return r.local.codec, data, nil
	}
	id, data, ok := splitHeader(data)
	switch {
	case !ok:
		return nil, nil, fmt.Errorf("it does not start with Confluent's header; bare records need %s: {file: PATH, header: false}", r.part.schemaOption)
	case r.usesRegistry():
	case id != r.id:
		return nil, nil, fmt.Errorf("it was written with schema %d, and %s.id is %d", id, r.part.schemaOption, r.id)
	default:
		if data, ok = bytes.CutPrefix(data, r.local.indexes); !ok {
			return nil, nil, errOtherMessage
		}
		return r.local.codec, data, nil
	}
	s, err := r.schemas.get(id, r.fetchSchema)
	if err == nil {
		err = s.checkUsable(&r.options, id)
	}
	if err != nil {
		return nil, nil, err
	}
	codec, data, err := s.Select(data)
	if err == nil && r.local != nil {
		codec, err = r.evolved.get(codec, r.evolve)
	}
	return codec, data, err
}

var errOtherMessage = errors.New("it is another message than the local schema's")

// evolve returns what reads the writer's records as the local type.
func (r *reader) evolve(writer transcode.Codec) (transcode.Codec, error) {
	switch local := r.local.codec.(type) {
	case *avro.Schema:
		return local.Reading(writer.(*avro.Schema))
	case *protobuf.Message:
		if local.Name() != writer.(*protobuf.Message).Name() {
			return nil, errOtherMessage
		}
	}
	return r.local.codec, nil
}
