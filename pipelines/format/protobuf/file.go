// Package protobuf translates between Protobuf's binary encoding and plain JSON,
// by a plan that is compiled for each message.
package protobuf

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

var errBadIndexes = errors.New("its header names no message of the schema")

// A File is a compiled .proto file.
type File struct {
	descriptor protoreflect.FileDescriptor
	messages   []entry
}

// An entry is a message with its indexes in the file.
type entry struct {
	*Message
	nested []entry
}

// Compile compiles the file of that name. It calls open, one call at a time,
// for that file and for each import that registries do not have built in.
func Compile(name string, open func(name string) (text string, err error)) (*File, error) {
	entries := declaredEntries{}
	compiler := protocompile.Compiler{MaxParallelism: 1, Resolver: protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		if found, ok := builtIn(path); ok {
			return found, nil
		}
		text, err := open(path)
		return entries.parse(path, text), err
	})}
	files, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return nil, err
	}
	p := planner{messages: map[protoreflect.FullName]*Message{}, entries: entries, types: linker.ResolverFromFile(files[0])}
	messages, err := p.planAll(findIndexedMessages(files[0]))
	return &File{descriptor: files[0], messages: messages}, err
}

// findIndexedMessages returns the messages that a header's indexes count. A file that
// only re-exports another, with `import public`, resolves to that one.
func findIndexedMessages(file protoreflect.FileDescriptor) protoreflect.MessageDescriptors {
	if imports := file.Imports(); file.Messages().Len() == 0 && imports.Len() == 1 && imports.Get(0).IsPublic {
		return findIndexedMessages(imports.Get(0))
	}
	return file.Messages()
}

// Imports returns, for the file and each that it needs, the imports that are not built in.
func (f *File) Imports() map[string][]string {
	imports := map[string][]string{}
	var visit func(protoreflect.FileDescriptor)
	visit = func(file protoreflect.FileDescriptor) {
		if _, seen := imports[file.Path()]; seen {
			return
		}
		imports[file.Path()] = nil
		for i := range file.Imports().Len() {
			imported := file.Imports().Get(i)
			if _, ok := builtIn(imported.Path()); !ok {
				imports[file.Path()] = append(imports[file.Path()], imported.Path())
				visit(imported)
			}
		}
	}
	visit(f.descriptor)
	return imports
}

// Select reads the indexes by which Confluent's header names a message, and
// returns that message and the rest of data.
func (f *File) Select(data []byte) (transcode.Codec, []byte, error) {
	count, size := binary.Varint(data)
	if size <= 0 || count < 0 || len(f.messages) == 0 {
		return nil, nil, errBadIndexes
	}
	found, among := f.messages[0], f.messages // no indexes stand for the first
	for data = data[size:]; count > 0; count-- {
		index, size := binary.Varint(data)
		if size <= 0 || uint64(index) >= uint64(len(among)) {
			return nil, nil, errBadIndexes
		}
		found, data = among[index], data[size:]
		among = found.nested
	}
	return found.Message, data, nil
}

// Named returns a message, and its indexes for Confluent's header. The name may
// omit the package. With none, the message is the file's first.
func (f *File) Named(name string) (_ transcode.Codec, indexes []byte, _ error) {
	var names []string
	var search func(among []entry, path []byte, depth int64) *Message
	search = func(among []entry, path []byte, depth int64) *Message {
		for i, e := range among {
			here := binary.AppendVarint(slices.Clip(path), int64(i))
			short := strings.TrimPrefix(e.Name(), string(e.descriptor.ParentFile().Package())+".")
			if name == "" || name == short || name == e.Name() {
				indexes = append(binary.AppendVarint(nil, depth), here...)
				return e.Message
			}
			names = append(names, short)
			if found := search(e.nested, here, depth+1); found != nil {
				return found
			}
		}
		return nil
	}
	switch found := search(f.messages, nil, 1); found {
	case nil:
		return nil, nil, fmt.Errorf("the schema has no message %q; it has [%.300s]", name, strings.Join(names, ", "))
	case f.messages[0].Message:
		return found, []byte{0}, nil
	default:
		return found, indexes, nil
	}
}
