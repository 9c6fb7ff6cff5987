package expression

import (
	"fmt"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines/record"
)

// maxRetainedScratch is the largest buffer that a scope keeps between records.
const maxRetainedScratch = 1 << 20

// A Scope is one goroutine's state for evaluating expressions. All that are
// bound to it share one scan of each value.
type Scope struct {
	// Arena is the home of results.
	Arena record.Arena
	// Index is what an [Indexed] sees as index.
	Index int
	// Acc is what the second argument of fold sees as acc. Results may point into it.
	Acc record.Value

	key, value, acc projection
	machine         machine
	editor          editor
	keyTags         record.TagDetacher
	// edited has the route in value of each path that was set or removed.
	edited map[*reference][]*branch
	// scratch contains the intermediate results of one evaluation.
	scratch []byte
	// latest is the result that was last kept.
	latest []byte
}

// NewScope returns a scope for one goroutine.
func NewScope() *Scope {
	s := &Scope{edited: map[*reference][]*branch{}}
	s.key.of, s.value.of, s.acc.of = keyRoot, valueRoot, accRoot
	return s
}

// begin starts an evaluation, which invalidates borrowed operands.
func (s *Scope) begin() {
	s.scratch = s.scratch[:0]
	if cap(s.scratch) > maxRetainedScratch {
		s.scratch = nil
	}
}

// borrow takes the scratch buffer back, and returns what was appended to it.
func (s *Scope) borrow(kind kind, grown []byte) operand {
	text := stringOf(grown[len(s.scratch):])
	s.scratch = grown
	return operand{kind: kind, attributes: attributes{borrowed: true}, text: text}
}

// unbox turns one of expr's results into an operand.
func (s *Scope) unbox(v any) (operand, error) {
	if scalar, err := scalarOf(v); err != nil || scalar.kind != fallback {
		return scalar, err
	}
	grown, err := appendBoxed(s.scratch, v, 0)
	if err != nil {
		return operand{}, err
	}
	return s.borrow(compactKind, grown), nil
}

// asText returns anything but nil as string() writes it.
func (s *Scope) asText(o operand) operand {
	if o = s.serialize(o); o.isContainer() && record.HasTags(bytesOf(o.text)) {
		return s.borrow(textKind, record.AppendUntagged(s.scratch, bytesOf(o.text)))
	}
	o.kind, o.textType = textKind, 0
	return o
}

// serialize returns o with its text, or its compact JSON with tags, in o.text.
func (s *Scope) serialize(o operand) operand {
	switch {
	case o.kind == textKind || o.kind == numeralKind || o.kind == compactKind || o.kind == rawKind && isCompact(o.text):
		return o
	case o.kind == rawKind:
		return s.borrow(compactKind, o.appendText(s.scratch))
	default:
		return s.borrow(textKind, o.appendText(s.scratch))
	}
}

// keep returns o, with its types, as a value that remains valid after the evaluation.
func (s *Scope) keep(o operand) record.Value {
	format := record.JSON
	switch o.kind {
	case nilKind:
		return record.Value{}
	case textKind:
		format = o.textType.Format()
	case timeKind:
		format, o = record.Time.Format(), s.serialize(o)
	default:
		if o = s.serialize(o); o.isContainer() && record.HasTags(bytesOf(o.text)) {
			format = record.TypedJSON
		}
	}
	data := bytesOf(o.text)
	if o.borrowed {
		data = s.Arena.Copy(data)
	}
	s.latest = data
	return record.Value{Data: data, Format: format}
}

// RemoveTypes is [record.Value.WithoutTypes], after which [Scope.Wrote] still holds.
func (s *Scope) RemoveTypes(v record.Value) record.Value {
	plain := v.WithoutTypes(&s.Arena)
	if s.Wrote(v) {
		s.latest = plain.Data
	}
	return plain
}

// DetachTags prepares v for use as a key; see [record.TagDetacher].
func (s *Scope) DetachTags(v record.Value) record.Value { return s.keyTags.Detach(v, &s.Arena) }

// projectionOf returns nil for a root that contains no JSON.
func (s *Scope) projectionOf(of root) *projection {
	switch of {
	case valueRoot:
		return &s.value
	case keyRoot:
		return &s.key
	case accRoot:
		return &s.acc
	default:
		return nil
	}
}

// contentFor returns the key, value or accumulator that p looks at.
func (s *Scope) contentFor(p *projection, r *record.Record) record.Value {
	switch p {
	case &s.value:
		return r.Value
	case &s.key:
		return r.Key
	default:
		return s.Acc
	}
}

// A readFunc returns the value of a reference, in expr's representation.
type readFunc func(*record.Record) (any, error)

// bindReference registers the reference's path and returns its reader.
func (s *Scope) bindReference(ref *reference) readFunc {
	if p := s.projectionOf(ref.root); p != nil {
		route := p.register(ref.path)
		return func(r *record.Record) (any, error) { return s.readContent(p, route, ref, r) }
	}
	return func(r *record.Record) (any, error) { return descend(s.readRoot(ref.root, r), ref) }
}

func (s *Scope) readContent(p *projection, route []*branch, ref *reference, r *record.Record) (any, error) {
	content := s.contentFor(p, r)
	if !content.IsNil() {
		if err := p.load(&s.Arena, content); err != nil {
			return nil, err
		}
		content = p.plain
	}
	switch {
	case content.IsNil() && ref.strict:
		return nil, errTombstone
	case content.IsNil():
		return nil, nil
	case content.IsText():
		return descend(typedOperand(content.Format.Type, stringOf(content.Data)).boxed(), ref)
	}
	found, left := p.follow(route)
	if found == nil {
		return nil, nil
	}
	v, err := p.decode(found)
	if err != nil {
		return nil, err
	}
	return descendFrom(v, ref, len(route)-left)
}

// readRoot returns the whole of a root that has no projection.
func (s *Scope) readRoot(of root, r *record.Record) any {
	var fields object
	switch of {
	case indexRoot:
		return s.Index
	case timestampRoot:
		return time.UnixMilli(r.Timestamp).UTC()
	case headersRoot:
		for _, h := range r.Headers {
			fields.put(h.Name, headerOperand(h.Value).boxed())
		}
	default:
		for _, name := range metaNames {
			if o := s.meta(r, name); o.kind != nilKind {
				o.text = strings.Clone(o.text) // it may be borrowed
				fields.put(name, o.boxed())
			}
		}
	}
	return fields
}

func headerOperand(value []byte) operand {
	if value == nil {
		return nilOperand
	}
	return textOperand(stringOf(value))
}

func descend(whole any, ref *reference) (any, error) { return descendFrom(whole, ref, 0) }

// descendFrom follows the path of ref from v, which its first steps led to.
func descendFrom(v any, ref *reference, taken int) (_ any, err error) {
	for _, step := range ref.path[taken:] {
		if v, err = getMember(v, step.boxed()); err != nil {
			return nil, fmt.Errorf("%s: %w", ref, err)
		}
	}
	return v, nil
}

// Wrote reports whether v is the scope's latest result. If that is JSON, it is
// valid and compact, and a sink need not check it again.
func (s *Scope) Wrote(v record.Value) bool {
	return len(v.Data) > 0 && len(v.Data) == len(s.latest) && &v.Data[0] == &s.latest[0]
}

// meta returns one of metaNames, or nil where the record has no such thing.
func (s *Scope) meta(r *record.Record, name string) operand {
	if name == "target" && r.Target != "" {
		return textOperand(r.Target)
	}
	if r.EventTime != nil && r.EventTime.Window != nil {
		switch name {
		case "window_start":
			return timeOperand(time.UnixMilli(r.EventTime.Window.Start))
		case "window_end":
			return timeOperand(time.UnixMilli(r.EventTime.Window.End))
		}
	}
	if r.SourcePartition == nil {
		return nilOperand
	}
	fromTopic, fromFile := r.SourcePartition.Kind == record.FromTopic, r.SourcePartition.Kind == record.FromFile || r.SourcePartition.Kind == record.FromDocument
	fromQueue := r.SourcePartition.Kind == record.FromQueue
	switch {
	case name == "method" && fromQueue:
		return textOperand(r.SourcePartition.Method)
	case name == "topic" && fromTopic, name == "path" && fromFile, name == "job_id" && fromQueue:
		return textOperand(r.SourcePartition.Name)
	case name == "offset" && fromTopic, name == "line" && fromFile:
		return intOperand(r.Offset)
	case name == "partition" && fromTopic:
		return intOperand(int64(r.SourcePartition.Partition))
	case name == "id":
		return s.borrow(textKind, r.AppendID(s.scratch))
	default:
		return nilOperand
	}
}
