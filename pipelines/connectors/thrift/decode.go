package thrift

import (
	"errors"
	"fmt"
	"slices"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/thrift/idl"
	"github.com/pipectl/pipectl/pipelines/listen"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// A decoder turns arguments into JSON. Its errors hold none of their content.
type decoder struct {
	in       apache.TProtocol
	json     []byte
	depth    int
	maxDepth int
	maxJSON  schema.Size
}

// jsonGrowth is how many times max_size the JSON may take: names and defaults
// can make it far larger than the message.
const jsonGrowth = 8

func decodeArguments(m *message, method *idl.Method, limits *listen.Limits) ([]byte, error) {
	d := decoder{
		json:     make([]byte, 0, 64+len(m.arguments)),
		maxDepth: limits.MaxDepth,
		maxJSON:  min(jsonGrowth*limits.MaxSize, pipelines.MaxRecordSize),
	}
	d.in, _ = m.over(m.arguments)
	err := d.value(method.Arguments)
	return d.json, err
}

func (d *decoder) value(t *idl.Type) error {
	if d.depth > d.maxDepth {
		return errTooDeep
	}
	var err error
	d.depth++
	switch t.Kind {
	case idl.Struct, idl.Union:
		err = d.decodeStruct(t)
	case idl.List, idl.Set:
		err = d.list(t)
	case idl.Map:
		err = d.entries(t)
	default:
		err = d.scalar(t)
	}
	d.depth--
	if err == nil && len(d.json) > int(d.maxJSON) {
		return fmt.Errorf("the arguments are larger than %s as JSON", d.maxJSON)
	}
	return err
}

// separate starts an item of the open array or object.
func (d *decoder) separate() {
	if last := d.json[len(d.json)-1]; last != '[' && last != '{' {
		d.json = append(d.json, ',')
	}
}

func (d *decoder) member(name string, t *idl.Type) error {
	d.separate()
	d.json = append(appendName(d.json, name), ':')
	return prefixErrorPath(name, d.value(t))
}

func (d *decoder) decodeStruct(t *idl.Type) error {
	d.json = append(d.json, '{')
	present, err := d.sentFields(t)
	if err != nil {
		return err
	}
	if err := t.CheckPresent(present); err != nil {
		return err
	}
	for _, f := range t.Fields {
		if f.Default != nil && t.Kind != idl.Union && !slices.Contains(present, f) {
			if err := d.appendDefault(f); err != nil {
				return err
			}
		}
	}
	d.json = append(d.json, '}')
	return nil
}

func (d *decoder) sentFields(t *idl.Type) (present []*idl.Field, err error) {
	if _, err := d.in.ReadStructBegin(noContext); err != nil {
		return nil, err
	}
	for {
		_, sent, id, err := d.in.ReadFieldBegin(noContext)
		if err != nil {
			return nil, err
		}
		if sent == apache.STOP {
			return present, d.in.ReadStructEnd(noContext)
		}
		switch f := t.FieldByID(id); {
		case f == nil: // The client has a newer IDL.
			err = apache.Skip(noContext, d.in, sent, d.maxDepth)
		case slices.Contains(present, f):
			err = fmt.Errorf("%s is sent twice", f.Name)
		case sent != wireTypes[f.Type.Kind]:
			err = prefixErrorPath(f.Name, newWireMismatchError(f.Type, sent))
		default:
			present = append(present, f)
			err = d.member(f.Name, f.Type)
		}
		if err != nil {
			return nil, err
		}
	}
}

// appendDefault round-trips a default through the wire format, so that it decodes as if it had been sent.
func (d *decoder) appendDefault(f *idl.Field) error {
	defer func(sent apache.TProtocol) { d.in = sent }(d.in)
	d.in, _ = dialect{}.over(nil)
	if err := write(d.in, f.Type, f.Default); err != nil {
		return err
	}
	return d.member(f.Name, f.Type)
}

// newWireMismatchError returns an error where generated code would silently drop the field.
func newWireMismatchError(expected *idl.Type, sent apache.TType) error {
	return fmt.Errorf("the IDL has %s, but the client sent %s", expected.Name, sent)
}

// list reads a set too, which is the same on the wire.
func (d *decoder) list(t *idl.Type) error {
	sent, size, err := d.in.ReadListBegin(noContext)
	if err != nil {
		return err
	}
	if size > 0 && sent != wireTypes[t.Item.Kind] {
		return newWireMismatchError(t.Item, sent)
	}
	d.json = append(d.json, '[')
	for i := range size {
		d.separate()
		if err := d.value(t.Item); err != nil {
			return prefixErrorIndex(i, err)
		}
	}
	d.json = append(d.json, ']')
	return nil
}

func (d *decoder) entries(t *idl.Type) error {
	sentKey, sentItem, size, err := d.in.ReadMapBegin(noContext)
	switch {
	case err != nil:
		return err
	case size > 0 && sentKey != wireTypes[t.Key.Kind]:
		return newWireMismatchError(t.Key, sentKey)
	case size > 0 && sentItem != wireTypes[t.Item.Kind]:
		return newWireMismatchError(t.Item, sentItem)
	case isScalar(t.Key):
		return d.object(t, size)
	}
	d.json = append(d.json, '[')
	for i := range size {
		d.separate()
		d.json = append(d.json, '{')
		if err := d.member("key", t.Key); err != nil {
			return prefixErrorIndex(i, err)
		}
		if err := d.member("value", t.Item); err != nil {
			return prefixErrorIndex(i, err)
		}
		d.json = append(d.json, '}')
	}
	d.json = append(d.json, ']')
	return nil
}

func (d *decoder) object(t *idl.Type, size int) error {
	d.json = append(d.json, '{')
	seen := map[string]bool{}
	for i := range size {
		d.separate()
		start := len(d.json)
		if err := d.scalar(t.Key); err != nil {
			return prefixErrorIndex(i, err)
		}
		d.json = record.AppendUntagged(d.json[:start], d.json[start:]) // a name is always plain text
		key := string(d.json[start:])
		if seen[key] {
			return errors.New("a key is sent twice")
		}
		seen[key] = true
		if key[0] != '"' {
			d.json = appendName(d.json[:start], key)
		}
		d.json = append(d.json, ':')
		if err := d.value(t.Item); err != nil {
			return prefixErrorIndex(i, err)
		}
	}
	d.json = append(d.json, '}')
	return nil
}
