package registry

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/format/avro"
	"github.com/pipectl/pipectl/pipelines/format/protobuf"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
	"github.com/pipectl/pipectl/schema"
)

// Schema is the schema field of something that reads a topic.
type Schema struct {
	Node       *schema.Node
	File       string   `yaml:"file" doc:"A local .avsc, .proto or JSON Schema file. A .proto file's imports start at its directory."`
	References []string `yaml:"references" doc:"For avro, the files that define the types which file uses, each after those that it uses itself."`
	Message    string   `yaml:"message" doc:"For protobuf, the message. Defaults to the schema's first."`
	Subject    string   `yaml:"subject" doc:"The registry's subject, which may name a context, as in :.prod:orders-value. Defaults to the topic's name with -value, or -key."`
	ID         uint32   `yaml:"id" min:"1" max:"2147483647" doc:"The schema id of file in Confluent's header, so that no registry is queried."`
	Header     *bool    `yaml:"header" doc:"Whether records start with Confluent's header. Defaults to true if there is a registry or an id."`
}

// options is a Schema that has been checked against its format and its registry.
type options struct {
	registry *Registry
	dialect  *dialect
	part     Part
	header   bool
	// id is 0 unless the pipeline's file gives it.
	id uint32
	// subject is empty if each topic has its own.
	subject string
	// local is nil without a file.
	local *local
	// digest is the local schema's, and zero without one.
	digest [sha256.Size]byte
}

// usesRegistry reports whether the registry is needed.
func (o *options) usesRegistry() bool { return o.header && o.id == 0 }

func (o *options) getSubject(topic string) string { return cmp.Or(o.subject, topic+"-"+o.part.name) }

func (r *Registry) check(b *pipelines.Builder, part Part, d *dialect, s *Schema) (o options, err error) {
	o = options{registry: r, dialect: d, part: part, id: s.ID, subject: s.Subject, header: r.config != nil || s.ID != 0}
	if s.Header != nil {
		o.header = *s.Header
	}
	at := b.Node.Get(part.schemaOption)
	switch {
	case s.Message != "" && d != protobufDialect:
		err = at.Get("message").Errorf("message is for protobuf")
	case s.References != nil && (d != avroDialect || s.File == ""):
		err = at.Get("references").Errorf("references are for an avro file")
	case s.File == "" && r.config == nil:
		err = b.Node.Get(part.formatOption).Errorf("%s needs a schema: give the cluster a schema_registry, or give this %s: {file: PATH}", d.name, part.schemaOption)
	case s.File == "" && !o.usesRegistry():
		err = at.Errorf("id and header: false need a file")
	case o.usesRegistry() && r.config == nil:
		err = at.Get("header").Errorf("a header needs an id, or a schema_registry")
	case !o.header && s.ID != 0:
		err = at.Get("id").Errorf("an id needs a header")
	case s.File != "":
		if o.local, err = loadLocal(b, d, s, o.header); err != nil {
			return o, at.Get("file").Errorf("%w", err)
		}
		o.digest = o.local.digest()
	}
	return o, err
}

// A local schema is one type from a file.
type local struct {
	codec transcode.Codec
	// indexes name the type in a header.
	indexes []byte
	// name is the file's. texts and imports hold it and all that it needs.
	name    string
	texts   map[string]string
	imports map[string][]string
}

func loadLocal(b *pipelines.Builder, d *dialect, s *Schema, hasHeader bool) (l *local, err error) {
	path := b.Path(s.File)
	l = &local{name: filepath.Base(path), texts: map[string]string{}}
	open := func(name string) (_ string, err error) {
		l.texts[name], err = readText(filepath.Join(filepath.Dir(path), name))
		return l.texts[name], err
	}
	text, err := open(l.name)
	if err != nil {
		return nil, err
	}
	if d == protobufDialect {
		file, err := protobuf.Compile(l.name, open)
		if err != nil {
			return nil, err
		}
		l.imports = file.Imports()
		l.codec, l.indexes, err = file.Named(s.Message)
		return l, err
	}
	references := make([]transcode.Source, len(s.References))
	for i, name := range s.References {
		references[i].Name = name
		if references[i].Text, err = readText(b.Path(name)); err != nil {
			return nil, err
		}
	}
	if d == jsonDialect {
		codec := newJSONCodec(text, references)
		l.codec = codec
		_, err = codec.schema()
		return l, err
	}
	codec, err := avro.Compile(text, references)
	if err != nil {
		return nil, err
	}
	if hasHeader {
		codec = codec.WithoutLengthPrefix()
	}
	l.codec, l.texts[l.name] = codec, codec.String()
	return l, nil
}

// readText reads a file in UTF-8, or in the encoding of its byte-order mark.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	text, _, badText := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text), cmp.Or(err, badText)
}

// digest identifies the type and all its files.
func (l *local) digest() [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q", l.texts, l.indexes))
}
