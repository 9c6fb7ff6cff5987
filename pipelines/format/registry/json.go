package registry

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
	"github.com/pipectl/pipectl/pipelines/record"
)

var errNotJSON = errors.New("what follows the header is not JSON")

// A jsonCodec checks what it writes against its schema, which reading does not need.
type jsonCodec struct {
	schema func() (*jsonschema.Schema, error)
}

func compileJSON(text string, references []transcode.Source) (compiled, error) {
	return oneType{newJSONCodec(text, references)}, nil
}

func newJSONCodec(text string, references []transcode.Source) *jsonCodec {
	return &jsonCodec{sync.OnceValues(func() (*jsonschema.Schema, error) {
		const base = "registry:///"
		compiler := jsonschema.NewCompiler()
		compiler.DefaultDraft(jsonschema.Draft7) // as registries assume
		compiler.UseRegexpEngine(compilePattern)
		compiler.UseLoader(referenceLoader(references))
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err == nil {
			err = compiler.AddResource(base, document)
		}
		if err != nil {
			return nil, err
		}
		return compiler.Compile(base)
	})}
}

// A referenceLoader keeps a $ref from reaching any file or host.
type referenceLoader []transcode.Source

func (l referenceLoader) Load(location string) (any, error) {
	location, _ = url.PathUnescape(location)
	// The longest name wins, so that item.json does not match v2/item.json.
	text, longest := "", -1
	for _, reference := range l {
		name := strings.TrimLeft(reference.Name, "./")
		if len(name) > longest && (location == reference.Name || strings.HasSuffix(location, "/"+name)) {
			text, longest = reference.Text, len(name)
		}
	}
	if longest < 0 {
		return nil, errors.New("it is not among the schema's references")
	}
	return jsonschema.UnmarshalJSON(strings.NewReader(text))
}

func (*jsonCodec) AppendJSON(dst, data []byte) ([]byte, error) {
	dst, err := expression.AppendJSON(dst, record.Value{Data: data, Format: record.JSON})
	if err != nil {
		return dst, errNotJSON
	}
	return dst, nil
}

func (c *jsonCodec) AppendWire(dst, json []byte) ([]byte, error) {
	schema, err := c.schema()
	if err != nil {
		return dst, err
	}
	json = transcode.RemoveTags(json)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(json))
	if err != nil {
		return dst, transcode.ErrTooDeep // it is valid
	}
	err = validateInstance(schema, value)
	broken, failed := errors.AsType[*jsonschema.ValidationError](err)
	if !failed {
		return append(dst, json...), err
	}
	for len(broken.Causes) > 0 {
		broken = broken.Causes[0]
	}
	// The library's own words would quote the content.
	rule := strings.Join(broken.ErrorKind.KeywordPath(), "/")
	if required, ok := broken.ErrorKind.(*kind.Required); ok {
		rule += ": " + strings.Join(required.Missing, ", ")
	}
	_, place, _ := strings.Cut(broken.SchemaURL, "#")
	return dst, fmt.Errorf("it violates the schema rule #%s/%s", place, rule)
}
