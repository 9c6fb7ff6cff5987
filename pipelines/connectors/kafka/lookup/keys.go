package lookup

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/format"
	"github.com/pipectl/pipectl/pipelines/format/registry"
	"github.com/pipectl/pipectl/pipelines/record"
)

// maxUnreadableKeys bounds the memory for keys that a later tombstone may delete.
const maxUnreadableKeys = 10000

// A keyDecoder converts a table's keys to the text that lookups compare. A row whose key
// cannot be read would turn hits into misses, so it is an error until a tombstone deletes it.
type keyDecoder struct {
	format     registry.Format
	isText     bool
	encodeText func(record.Value) ([]byte, error)
	unreadable map[string]error
}

func newKeyDecoder(keyFormat registry.Format) *keyDecoder {
	return &keyDecoder{
		format: keyFormat, isText: keyFormat.String() == format.Text.String(),
		encodeText: format.Text.Encoder(&record.Arena{}), unreadable: map[string]error{},
	}
}

// decode returns the key of r as text. If that cannot be read, checkAllReadable reports it.
func (d *keyDecoder) decode(r *kgo.Record) (key []byte, readable bool, err error) {
	key, err = d.encodeText(record.Value{Data: r.Key, Format: d.format.Record().ForTopic(r.Topic)})
	if d.isText && isBinary(key) {
		err = errors.New("it " + describeBinaryKey(key))
	}
	switch {
	case err == nil || pipelines.ClassOf(err) != pipelines.Unclassified:
		return key, true, err
	case r.Value == nil:
		delete(d.unreadable, string(r.Key))
		return nil, false, nil
	}
	d.unreadable[string(r.Key)] = pipelines.Fatal(fmt.Errorf(
		"the key at partition %d, offset %d is not in key_format %s: %w; set the lookup's key_format, or delete the row with a tombstone",
		r.Partition, r.Offset, d.format, err))
	if len(d.unreadable) > maxUnreadableKeys {
		return nil, false, d.checkAllReadable()
	}
	return nil, false, nil
}

// checkAllReadable returns a fatal error while any row has an unreadable key.
func (d *keyDecoder) checkAllReadable() error {
	for _, err := range d.unreadable {
		return err
	}
	return nil
}

// isBinary reports whether key is not UTF-8 or starts with a control character, as
// Confluent's header, most integers and most Avro or Protobuf values do. A control
// character elsewhere may be a separator in a composite key.
func isBinary(key []byte) bool {
	return len(key) > 0 && key[0] < ' ' && key[0] != '\t' || !utf8.Valid(key)
}

// describeBinaryKey returns a predicate that names the formats which could read key.
func describeBinaryKey(key []byte) string {
	const headerSize, int64Size = 5, 8
	switch {
	case len(key) == int64Size && binary.BigEndian.Uint16(key) == 0:
		return "is binary, and looks like int64 or has a Schema Registry header (avro, protobuf or json_schema)"
	case len(key) > headerSize && key[0] == 0:
		return fmt.Sprintf("has a Schema Registry header (schema %d), as avro, protobuf and json_schema do", binary.BigEndian.Uint32(key[1:]))
	default:
		return "is binary, as int64, avro, protobuf and bytes are"
	}
}
