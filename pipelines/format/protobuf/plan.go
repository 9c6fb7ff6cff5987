package protobuf

import (
	"fmt"
	"slices"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

// A Message is a [transcode.Codec].
type Message struct {
	descriptor protoreflect.MessageDescriptor
	fields     []field
	names      transcode.Fields
	byNumber   map[protowire.Number]int
	// plain is set for a well-known type that reads as one value.
	plain transcode.Codec
	// jsonMapping is set for one that reads as its fields, but may be written as in Protobuf's JSON mapping.
	jsonMapping transcode.Codec
	// wraps is set for one that reads as its only field.
	wraps bool
}

type field struct {
	name, label string
	number      protowire.Number
	kind        protoreflect.Kind
	wire        protowire.Type
	// implicit fields are omitted when they are zero, and read as zero when omitted.
	implicit, required, repeated, packed, isMap bool
	unwanted                                    bool
	// holdsNull is set for the types of which null is a value.
	holdsNull bool
	// oneofSiblings are the other fields of its oneof.
	oneofSiblings []int
	// message is a map's entry too.
	message *Message
	enum    protoreflect.EnumValueDescriptors
}

// Name returns the message's full name.
func (m *Message) Name() string { return string(m.descriptor.FullName()) }

// Only implements [transcode.Narrower].
func (m *Message) Only(fields []string) transcode.Codec {
	only := *m // a message that contains itself still contains the whole
	only.fields = slices.Clone(m.fields)
	for i, f := range m.fields {
		only.fields[i].unwanted = !slices.Contains(fields, f.name)
	}
	return &only
}

// A planner contains the messages that it has met.
type planner struct {
	messages map[protoreflect.FullName]*Message
	entries  declaredEntries
	// types finds the message that an Any holds.
	types linker.Resolver
}

func (p planner) planAll(descriptors protoreflect.MessageDescriptors) (entries []entry, err error) {
	for i := range descriptors.Len() {
		if d := descriptors.Get(i); d.IsMapEntry() && !p.entries[d.FullName()] {
			continue
		}
		var e entry
		if e.Message, err = p.plan(descriptors.Get(i)); err != nil {
			return nil, err
		}
		if e.nested, err = p.planAll(descriptors.Get(i).Messages()); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (p planner) plan(d protoreflect.MessageDescriptor) (*Message, error) {
	if m := p.messages[d.FullName()]; m != nil {
		return m, nil
	}
	m := &Message{descriptor: d, byNumber: map[protowire.Number]int{}, plain: getPlainType(d), wraps: d.ParentFile().Path() == "google/protobuf/wrappers.proto"}
	p.messages[d.FullName()] = m
	if name := d.FullName(); name == "google.protobuf.Any" || name == "google.protobuf.FieldMask" {
		m.jsonMapping = canonical{d, p.types}
	}
	for i := range d.Fields().Len() {
		f, err := p.planField(d.Fields().Get(i))
		if err != nil {
			return nil, err
		}
		f.label, m.byNumber[f.number] = m.names.Add(f.name), i
		m.fields = append(m.fields, f)
	}
	for i := range m.fields {
		m.names.Alias(d.Fields().Get(i).JSONName(), i)
	}
	return m, nil
}

func (p planner) planField(d protoreflect.FieldDescriptor) (f field, err error) {
	f = field{
		name: string(d.Name()), number: d.Number(), kind: d.Kind(), wire: protowire.VarintType,
		implicit: !d.HasPresence(), required: d.Cardinality() == protoreflect.Required,
		repeated: d.Cardinality() == protoreflect.Repeated, packed: d.IsPacked(),
	}
	if oneof := d.ContainingOneof(); oneof != nil {
		for i := range oneof.Fields().Len() {
			if sibling := oneof.Fields().Get(i).Index(); sibling != d.Index() {
				f.oneofSiblings = append(f.oneofSiblings, sibling)
			}
		}
	}
	switch f.kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		f.wire = protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		f.wire = protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind:
		f.wire = protowire.BytesType
	case protoreflect.EnumKind:
		f.enum, f.holdsNull = d.Enum().Values(), d.Enum().FullName() == "google.protobuf.NullValue"
	case protoreflect.MessageKind:
		f.wire, f.holdsNull = protowire.BytesType, d.Message().FullName() == anyValue
		f.message, err = p.plan(d.Message())
		f.isMap = f.repeated && p.entries.isEntry(d.Message())
	case protoreflect.GroupKind:
		err = fmt.Errorf("%s is a group, and groups are not supported", d.FullName())
	}
	return f, err
}
