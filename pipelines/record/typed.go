package record

import "bytes"

// A Type is what a string stands for, where JSON has no such type. Zero is plain
// text. The values are part of the stored formats.
type Type byte

// The types, and how each is spelled as text.
const (
	// Bytes is base64.
	Bytes Type = 'b'
	// Time is an instant, as RFC 3339 in UTC.
	Time Type = 't'
	// Duration is what time.ParseDuration reads.
	Duration Type = 'd'
	// NonFinite is the float NaN, Infinity or -Infinity.
	NonFinite Type = 'f'
	// NumericCell is a table cell of no declared type that spells a number. It is
	// text, but has no order: neither the text's nor the number's can be assumed.
	NumericCell Type = 'n'
)

// A tag is TagMarker and a Type, before a string's opening quote. Valid JSON never
// contains the marker, so no input can pass for a tag.
const (
	TagMarker = 0x01
	TagSize   = 2
)

// TypedJSON is valid JSON in which strings may have tags. Only decoders
// and expressions produce it, and [Value.Plain] removes the tags.
var TypedJSON = &Format{Name: "json"}

var typeFormats = func() (formats [256]*Format) {
	formats[0] = Text
	for _, t := range []Type{Bytes, Time, Duration, NonFinite, NumericCell} {
		formats[t] = &Format{Name: "text", Type: t}
	}
	return formats
}()

// Format returns the format of a whole key or value of type t, whose Data is the
// text with neither tag nor quotes. It is nil for an unknown type.
func (t Type) Format() *Format { return typeFormats[t] }

// AppendTag appends the tag for the string that follows. Plain text has none.
func AppendTag(dst []byte, t Type) []byte {
	if t == 0 {
		return dst
	}
	return append(dst, TagMarker, byte(t))
}

// CutTag returns the type of one JSON value, and the value without its own tag.
func CutTag(token []byte) (Type, []byte) {
	if len(token) > TagSize && token[0] == TagMarker {
		return Type(token[1]), token[TagSize:]
	}
	return 0, token
}

// HasTags reports whether data contains a tag marker.
func HasTags(data []byte) bool { return bytes.IndexByte(data, TagMarker) >= 0 }

// JSONValue returns valid JSON as a value: TypedJSON if it has tags.
func JSONValue(data []byte) Value {
	if HasTags(data) {
		return Value{Data: data, Format: TypedJSON}
	}
	return Value{Data: data, Format: JSON}
}

// AppendUntagged appends typed JSON as plain JSON. It may do so in place.
func AppendUntagged(dst, typed []byte) []byte {
	for {
		i := bytes.IndexByte(typed, TagMarker)
		if i < 0 {
			return append(dst, typed...)
		}
		dst, typed = append(dst, typed[:i]...), typed[min(i+TagSize, len(typed)):]
	}
}

// WithoutTypes returns v as Text or JSON if it is typed, and otherwise unchanged.
// Unlike [Value.Plain], it does not decode.
func (v Value) WithoutTypes(arena *Arena) Value {
	switch {
	case v.Data == nil:
	case v.Format == TypedJSON:
		return Value{Data: AppendUntagged(arena.allocate(len(v.Data)), v.Data), Format: JSON}
	case v.Format.Type != 0:
		v.Format = Text
	}
	return v
}
