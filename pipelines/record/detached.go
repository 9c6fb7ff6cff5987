package record

import (
	"encoding/binary"
	"errors"
)

// A key is compared, hashed and stored by its bytes, which must not depend on its
// types. So the tags of a list or object key are detached and kept in its format.

var errDetachedTags = errors.New("the stored types of the key do not match the key")

// A TagDetacher converts TypedJSON keys for one goroutine. The zero value is ready.
type TagDetacher struct {
	// latest is reused, since consecutive keys mostly have the same tags.
	latest *Format
	tags   []byte
}

// Detach returns key with plain JSON as its Data and a format that decodes it to
// TypedJSON again. Keys of other formats are returned unchanged.
func (d *TagDetacher) Detach(key Value, arena *Arena) Value {
	if key.Format != TypedJSON {
		return key
	}
	d.tags = d.tags[:0]
	quoteCount := uint64(0)
	for i, c := range key.Data {
		switch c {
		case '"':
			quoteCount++
		case TagMarker:
			d.tags, quoteCount = append(binary.AppendUvarint(d.tags, quoteCount), key.Data[i+1]), 0
		}
	}
	if d.latest == nil || d.latest.DetachedTags != string(d.tags) {
		d.latest = NewDetachedFormat(string(d.tags))
	}
	return Value{Data: key.WithoutTypes(arena).Data, Format: d.latest}
}

// NewDetachedFormat returns the format of plain JSON with those detached tags. For
// each tag they hold the number of quotes since the previous one, and the type.
func NewDetachedFormat(tags string) *Format {
	encoded := []byte(tags)
	return &Format{Name: "json", DetachedTags: tags, Decode: func(arena *Arena, data []byte) (Value, error) {
		return attachTags(arena.allocate(len(data)+len(encoded)), data, encoded)
	}}
}

func attachTags(dst, plain, tags []byte) (Value, error) {
	quoteCount := uint64(0)
	for _, c := range plain {
		if c == '"' {
			if skipped, size := binary.Uvarint(tags); size > 0 && size < len(tags) && skipped == quoteCount {
				dst, tags, quoteCount = AppendTag(dst, Type(tags[size])), tags[size+1:], 0
			}
			quoteCount++
		}
		dst = append(dst, c)
	}
	if len(tags) > 0 {
		return Value{}, errDetachedTags
	}
	return Value{Data: dst, Format: TypedJSON}, nil
}
