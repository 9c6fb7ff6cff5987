package schema_test

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"github.com/pipectl/pipectl/schema"
)

func generate(t *testing.T) any {
	t.Helper()
	text, err := schema.JSONSchema(reflect.TypeFor[document](), catalog)
	if err != nil {
		t.Fatal(err)
	}
	generated, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return generated
}

func TestJSONSchemaAgreesWithDecode(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", generate(t)); err != nil {
		t.Fatal(err)
	}
	validator, err := compiler.Compile("schema.json")
	if err != nil {
		t.Fatal(err)
	}

	files := []string{everything, "count: 1", "[]", "name: ''", "name: true", "name: 1.5"}
	for _, test := range visibleErrors {
		files = append(files, "name: n\n"+test.src)
	}
	for _, key := range []string{"count", "port", "ratio", "fast", "buffer", "modes", "labels", "order", "retry", "extra", "steps", "dead_letter", "cluster", "x-a"} {
		for _, value := range []string{"", "0", "1", "'1'", "-1", "0.5", "true", "read", "1KiB", "[]", "[1]", "[[1]]", "{}", "{a: 1}", "{attempts: 1}", "{stdout: }"} {
			files = append(files, "name: n\n"+key+": "+value)
		}
	}
	for _, line := range []string{"interval: ${FIVE}s", "interval: 1h30m", "buffer: ${FIVE}KiB", "modes: ${UNSET:-read}", "ratio: 0.${FIVE}"} {
		files = append(files, "name: n\n"+line)
	}

	for _, src := range files {
		var value any
		if err := yaml.Unmarshal([]byte(src), &value); err != nil {
			t.Fatal(err)
		}
		_, decodeErr := load(src)
		if schemaErr := validator.Validate(value); (schemaErr == nil) != (decodeErr == nil) {
			t.Errorf("%s\nDecode: %v\nJSON Schema: %v", src, decodeErr, schemaErr)
		}
	}
}

func TestJSONSchemaAnnotations(t *testing.T) {
	generated := generate(t)
	equal(t, generate(t), generated)
	at := func(path ...string) any {
		value := generated
		for _, key := range path {
			value = value.(map[string]any)[key]
		}
		return value
	}
	equal(t, at("properties", "name", "description"), "Names the pipeline.")
	equal(t, at("properties", "buffer", "default"), "64KiB")
	equal(t, at("definitions", "schema_test.branch", "properties", "when", "default"), true)
	equal(t, at("definitions", "step.filter", "description"), "Keeps some records.")
	equal(t, at("definitions", "step.filter", "$ref"), nil)
}
