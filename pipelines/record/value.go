package record

// A Value is a key or a value: bytes, and the format in which to read them.
// It stays bytes all the way; an expression decodes only what it reads, and
// what it computes is written as Text or JSON at once.
type Value struct {
	// Data is nil for a tombstone or a missing key. Empty is not nil.
	Data   []byte
	Format *Format
}

// A Format says how bytes are read. Formats are compared by address.
type Format struct {
	Name string
	// Decode translates data into text or JSON, either of which may be typed. It is
	// nil for those.
	Decode Decode
	// Narrow, if set, returns one goroutine's Decode, which may leave out all
	// top-level fields but these.
	Narrow func(fields []string) Decode
	// Type is set in the formats that [Type.Format] returns.
	Type Type
	// DetachedTags is set in the formats that [NewDetachedFormat] returns.
	DetachedTags string
	// TopicVariant is set if the same bytes may mean something else in another topic, as a
	// schema id does. It returns the format for one topic, whose Base is this format.
	TopicVariant func(topic string) *Format
	Base         *Format
}

// ForTopic returns the format that reads the data of a topic. f may be nil.
func (f *Format) ForTopic(topic string) *Format {
	if f == nil || f.TopicVariant == nil {
		return f
	}
	return f.TopicVariant(topic)
}

// WithoutTopic reverses [Format.ForTopic].
func (f *Format) WithoutTopic() *Format {
	if f == nil || f.Base == nil {
		return f
	}
	return f.Base
}

// A Decode translates a format's bytes.
type Decode func(arena *Arena, data []byte) (Value, error)

// The formats that expressions read directly.
var (
	// Text is a string. Its bytes need not be UTF-8 until they enter JSON.
	Text = &Format{Name: "text"}
	// JSON is one JSON value. From a source it is unchecked until it is read.
	JSON = &Format{Name: "json"}
)

// TextValue returns text as a value, which is never nil.
func TextValue(text string) Value {
	return Value{Data: append([]byte{}, text...), Format: Text}
}

// IsNil reports whether v is a tombstone or a missing key.
func (v Value) IsNil() bool { return v.Data == nil }

// IsText reports whether v is a string, of any type.
func (v Value) IsText() bool { return v.Data != nil && (v.Format == Text || v.Format.Type != 0) }

// IsJSON reports whether v is JSON or TypedJSON.
func (v Value) IsJSON() bool { return v.Data != nil && (v.Format == JSON || v.Format == TypedJSON) }

// Plain returns v as nil, Text or JSON.
func (v Value) Plain(arena *Arena) (Value, error) {
	v, err := v.Decoded(arena)
	return v.WithoutTypes(arena), err
}

// Decoded returns v as nil, text or JSON, and keeps its types.
func (v Value) Decoded(arena *Arena) (Value, error) {
	switch {
	case v.Data == nil:
	case v.Format.Decode != nil:
		return v.Format.Decode(arena, v.Data)
	case v.Format == JSON:
		v.Data = TrimByteOrderMark(v.Data)
	}
	return v, nil
}

// TrimByteOrderMark removes the mark that some producers write before JSON.
func TrimByteOrderMark(json []byte) []byte {
	if size := len(byteOrderMark); len(json) >= size && string(json[:size]) == byteOrderMark {
		return json[size:]
	}
	return json
}

const byteOrderMark = "\uFEFF"
