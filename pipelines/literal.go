package pipelines

import (
	"strconv"
	"time"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/timestamp"
	"github.com/pipectl/pipectl/schema"
)

// A Literal is a key or a value that is written out as YAML.
type Literal struct {
	// Node is nil if it was not given.
	Node *schema.Node
}

// UnmarshalNode implements [schema.Unmarshaler].
func (l *Literal) UnmarshalNode(node *schema.Node) error {
	l.Node = node
	return nil
}

// Describe implements [schema.Unmarshaler].
func (*Literal) Describe() schema.Description { return schema.Description{Name: "any YAML"} }

// IsSet reports whether the literal was given, if only as null.
func (l Literal) IsSet() bool { return l.Node != nil }

// Value returns nil for null, text for text, and anything else as JSON.
func (l Literal) Value() record.Value {
	switch {
	case l.Node == nil || l.Node.Kind == schema.Null:
		return record.Value{}
	case l.Node.IsText():
		return record.TextValue(l.Node.Text)
	default:
		return record.Value{Data: l.Node.AppendJSON(nil), Format: record.JSON}
	}
}

// Text is Value for a field that holds only text, such as a header.
func (l Literal) Text() record.Value {
	return record.Value{Data: l.Value().Data, Format: record.Text}
}

// An Instant is milliseconds since the epoch, written as such or as RFC 3339.
type Instant int64

// UnmarshalNode implements [schema.Unmarshaler].
func (i *Instant) UnmarshalNode(node *schema.Node) error {
	at, err := timestamp.Parse(node.Text)
	if milliseconds, notInteger := strconv.ParseInt(node.Text, 10, 64); notInteger == nil {
		if at, err = timestamp.FromEpoch(milliseconds, time.Millisecond); err != nil {
			return node.Errorf("expected epoch milliseconds, and this is plausible only in another unit; write the time as in 2024-05-01T12:00:00Z")
		}
	}
	if err != nil {
		return node.Errorf("expected a time: epoch milliseconds, or one such as 2024-05-01T12:00:00Z")
	}
	*i = Instant(at.UnixMilli())
	return nil
}

// Describe implements [schema.Unmarshaler].
func (*Instant) Describe() schema.Description {
	return schema.Description{Name: "time", JSONSchema: map[string]any{
		"type":    []string{"integer", "string"},
		"pattern": `^([-+]?[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?)$`,
	}}
}
