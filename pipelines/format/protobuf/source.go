package protobuf

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// declaredEntries contains the map entries that a schema declares as messages, where a `map<K, V>`
// field leaves them implicit. The indexes in Confluent's header count these only.
type declaredEntries map[protoreflect.FullName]bool

// parse takes source text, or a descriptor in base64, as some clients register it.
func (e declaredEntries) parse(path, text string) protocompile.SearchResult {
	var descriptor descriptorpb.FileDescriptorProto
	if data, err := base64.StdEncoding.DecodeString(text); err == nil && proto.Unmarshal(data, &descriptor) == nil {
		descriptor.Name = &path
		e.collect(protoreflect.FullName(descriptor.GetPackage()), descriptor.GetMessageType())
		return protocompile.SearchResult{Proto: &descriptor}
	}
	// Confluent's registry contains schemas with `option map_entry = true`, which a compiler's validation rejects.
	if strings.Contains(text, "map_entry") {
		handler, countBefore := reporter.NewHandler(nil), len(e)
		if tree, err := parser.Parse(path, strings.NewReader(text), handler); err == nil {
			if result, err := parser.ResultFromAST(tree, false, handler); err == nil {
				file := result.FileDescriptorProto()
				if e.removeOptions(protoreflect.FullName(file.GetPackage()), file.GetMessageType()); len(e) > countBefore {
					return protocompile.SearchResult{ParseResult: result}
				}
			}
		}
	}
	return protocompile.SearchResult{Source: strings.NewReader(text)}
}

// collect adds the entries of a descriptor, in which all are declared.
func (e declaredEntries) collect(scope protoreflect.FullName, messages []*descriptorpb.DescriptorProto) {
	walkMessages(scope, messages, func(name protoreflect.FullName, message *descriptorpb.DescriptorProto) {
		if message.GetOptions().GetMapEntry() {
			e[name] = true
		}
	})
}

// removeOptions turns each message that has the option map_entry into an ordinary one, and adds it.
func (e declaredEntries) removeOptions(scope protoreflect.FullName, messages []*descriptorpb.DescriptorProto) {
	walkMessages(scope, messages, func(name protoreflect.FullName, message *descriptorpb.DescriptorProto) {
		options := message.GetOptions().GetUninterpretedOption()
		for i, option := range options {
			if parts := option.GetName(); len(parts) == 1 && parts[0].GetNamePart() == "map_entry" && !parts[0].GetIsExtension() {
				e[name] = option.GetIdentifierValue() == "true"
				message.Options.UninterpretedOption = slices.Delete(options, i, i+1)
				return
			}
		}
	})
}

func walkMessages(scope protoreflect.FullName, messages []*descriptorpb.DescriptorProto, visit func(protoreflect.FullName, *descriptorpb.DescriptorProto)) {
	for _, message := range messages {
		name := scope.Append(protoreflect.Name(message.GetName()))
		visit(name, message)
		walkMessages(name, message.GetNestedType(), visit)
	}
}

// isEntry reports whether d is the key and value of a map. A declared entry that lacks their shape is an ordinary message.
func (e declaredEntries) isEntry(d protoreflect.MessageDescriptor) bool {
	fields := d.Fields()
	if !e[d.FullName()] || fields.Len() != 2 {
		return d.IsMapEntry()
	}
	key, value := fields.Get(0), fields.Get(1)
	invalidKeys := []protoreflect.Kind{protoreflect.MessageKind, protoreflect.BytesKind, protoreflect.FloatKind, protoreflect.DoubleKind, protoreflect.EnumKind}
	return key.Number() == 1 && value.Number() == 2 && !key.IsList() && !value.IsList() && !slices.Contains(invalidKeys, key.Kind())
}
