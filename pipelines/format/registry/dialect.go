package registry

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/pipectl/pipectl/pipelines/format/avro"
	"github.com/pipectl/pipectl/pipelines/format/protobuf"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

// A dialect is a language of schemas.
type dialect struct {
	name string
	kind sr.SchemaType
	// compile compiles a schema of the registry. It is given each reference after those that it refers to.
	compile func(text string, references []transcode.Source) (compiled, error)
}

var (
	avroDialect     = &dialect{"avro", sr.TypeAvro, compileAvro}
	protobufDialect = &dialect{"protobuf", sr.TypeProtobuf, compileProtobuf}
	jsonDialect     = &dialect{"json_schema", sr.TypeJSON, compileJSON}
	dialects        = []*dialect{avroDialect, protobufDialect, jsonDialect}
)

// A compiled schema has one type, or for Protobuf several, of which a record
// names one after the schema's id.
type compiled interface {
	// Select returns the type that data names, and the rest of data.
	Select(data []byte) (transcode.Codec, []byte, error)
	// Named returns a type, and the bytes that name it.
	Named(name string) (transcode.Codec, []byte, error)
}

type oneType struct{ transcode.Codec }

func (o oneType) Select(data []byte) (transcode.Codec, []byte, error) { return o.Codec, data, nil }
func (o oneType) Named(string) (transcode.Codec, []byte, error)       { return o.Codec, nil, nil }

func compileAvro(text string, references []transcode.Source) (compiled, error) {
	s, err := avro.CompileRegistered(text, references)
	if err != nil {
		return nil, err
	}
	return oneType{s.WithoutLengthPrefix()}, nil
}

func compileProtobuf(text string, references []transcode.Source) (compiled, error) {
	const name = "(schema)" // the registry keeps none
	return protobuf.Compile(name, func(path string) (string, error) {
		if path == name {
			return text, nil
		}
		for _, reference := range references {
			if reference.Name == path {
				return reference.Text, nil
			}
		}
		return "", fmt.Errorf("the schema has no reference for %s", path)
	})
}
