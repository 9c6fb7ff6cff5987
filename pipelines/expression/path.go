package expression

import (
	"errors"
	"fmt"

	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/utils"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// A Path names a part of a record to set or remove: key, value, a field or item
// within the value, a header, or timestamp.
type Path struct {
	node *schema.Node
	ref  *reference
}

var pathRoots = []root{keyRoot, valueRoot, headersRoot, timestampRoot}

// UnmarshalNode implements [schema.Unmarshaler].
func (p *Path) UnmarshalNode(node *schema.Node) error {
	var ref *reference
	if tree, err := parser.Parse(node.Text); err == nil {
		foldReferences(&tree.Node, pathRoots)
		ref = referenceOf(tree.Node)
	}
	if ref == nil || ref.root == keyRoot && len(ref.path) > 0 || ref.root == headersRoot && len(ref.path) == 0 {
		hint := schema.Suggest(node.Text, []string{"key", "value", "timestamp"})
		if hint == "" && ref == nil && utils.IsValidIdentifier(node.Written()) {
			hint = "; for the field, write value." + node.Written()
		}
		return node.Errorf(`expected a path: key, value, value.a.b, value["a-b"], value.a[0], headers.x, headers["x-y"] or timestamp%s`, hint)
	}
	*p = Path{node: node, ref: ref}
	return nil
}

// Describe implements [schema.Unmarshaler].
func (*Path) Describe() schema.Description {
	return schema.Description{Name: "path", JSONSchema: map[string]any{"type": "string"}}
}

// IsSet reports whether the field was given.
func (p *Path) IsSet() bool { return p.ref != nil }

// Position returns where the path is written.
func (p *Path) Position() schema.Position { return p.node.Position() }

func (p *Path) String() string { return p.ref.String() }

// Set stores v in r, creating parents. On an error r is unchanged.
func (p *Path) Set(s *Scope, r *record.Record, v record.Value) error {
	if err := p.set(s, r, v); err != nil {
		return fmt.Errorf("cannot set %s: %w", p, err)
	}
	return nil
}

func (p *Path) set(s *Scope, r *record.Record, v record.Value) error {
	switch {
	case p.ref.root == keyRoot:
		r.Key = s.DetachTags(v)
		return nil
	case p.ref.root == valueRoot && len(p.ref.path) == 0:
		r.Value = v
		return nil
	}
	v, err := v.Decoded(&s.Arena)
	switch {
	case err != nil:
		return err
	case p.ref.root == headersRoot:
		r.Headers = s.editor.setHeader(r.Headers, record.Header{Name: p.ref.path[0].name, Value: v.WithoutTypes(&s.Arena).Data})
		return nil
	case p.ref.root == timestampRoot:
		return setTimestamp(r, v)
	case r.Value.IsNil():
		return errors.New("the value is a tombstone; " + tombstoneOptions)
	default:
		return s.edit(p.ref, &r.Value, &v)
	}
}

func setTimestamp(r *record.Record, v record.Value) error {
	if v.IsNil() {
		return newOperandTypeError(nil)
	}
	d := DatumOf(v)
	millis, err := d.ToEpochMillis()
	if err == nil {
		r.Timestamp = millis
	}
	return err
}

// IsTimestamp reports whether p names the record's timestamp.
func (p *Path) IsTimestamp() bool { return p.IsSet() && p.ref.root == timestampRoot }

// CheckRemovable rejects a path that [Path.Remove] has no meaning for.
func (p *Path) CheckRemovable() error {
	switch {
	case p.ref.root == timestampRoot:
		return p.node.Errorf("every record has a timestamp; set can change it")
	case p.ref.root == valueRoot && len(p.ref.path) == 0:
		return p.node.Errorf("remove takes the value's fields; to make a tombstone, use `map: nil`")
	default:
		return nil
	}
}

// Remove deletes what the path names, if r has it. On an error r is unchanged.
func (p *Path) Remove(s *Scope, r *record.Record) error {
	switch {
	case p.ref.root == keyRoot:
		r.Key = record.Value{}
	case p.ref.root == headersRoot:
		r.Headers = s.editor.removeHeader(r.Headers, p.ref.path[0].name)
	case len(p.ref.path) > 0 && !r.Value.IsNil():
		if err := s.edit(p.ref, &r.Value, nil); err != nil {
			return fmt.Errorf("cannot remove %s: %w", p, err)
		}
	}
	return nil
}
