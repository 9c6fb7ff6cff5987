package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/runner/testutil"
	"github.com/pipectl/pipectl/schema"
)

// Decoding validates the structure. validate runs it before the components check their settings.
func TestJSONSchemaAgreesWithValidate(t *testing.T) {
	t.Parallel()
	committed, err := jsonschema.UnmarshalJSON(strings.NewReader(testutil.ReadText(t, repository+"/docs/pipeline.schema.json")))
	testutil.RequireNoError(t, err)
	compiler := jsonschema.NewCompiler()
	testutil.RequireNoError(t, compiler.AddResource("pipeline.schema.json", committed))
	validator, err := compiler.Compile("pipeline.schema.json")
	testutil.RequireNoError(t, err)

	tried, results := map[string]bool{}, map[bool]int{}
	for _, document := range sampleDocuments(t) {
		testutil.RequireNoError(t, decodeDocument(t, document))
		testutil.RequireNoError(t, validator.Validate(document))
		mutate(document, "", func(change string, changed any) {
			if tried[change] {
				return
			}
			tried[change] = true
			decodeErr, schemaErr := decodeDocument(t, changed), validator.Validate(changed)
			results[decodeErr == nil]++
			if (decodeErr == nil) != (schemaErr == nil) {
				t.Errorf("%s\nvalidate: %v\nJSON Schema: %v", change, decodeErr, schemaErr)
			}
		})
	}
	if results[true] < 100 || results[false] < 100 {
		t.Errorf("%d changes are valid and %d are not, which shows too little", results[true], results[false])
	}
}

// sampleDocuments returns the example of each component, and those of examples/.
func sampleDocuments(t *testing.T) (documents []any) {
	all, err := listReferencePages()
	testutil.RequireNoError(t, err)
	var texts []string
	for _, a := range all {
		texts = append(texts, a.Example)
	}
	for _, text := range append(texts, kafkaStarter, testutil.ReadText(t, examples+"/jobs/jobs.yaml"), testutil.ReadText(t, examples+"/forward.yaml")) {
		for part := range strings.SplitSeq(text, "\n---\n") {
			document := map[string]any{"sources": []any{map[string]any{"stdin": nil}}, "sinks": []any{map[string]any{"stdout": nil}}}
			testutil.RequireNoError(t, yaml.Unmarshal([]byte(part), &document))
			asJSON, err := json.Marshal(document) // which is all that an editor sees
			testutil.RequireNoError(t, err)
			plain, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
			testutil.RequireNoError(t, err)
			documents = append(documents, plain)
		}
	}
	return documents
}

func decodeDocument(t *testing.T, document any) error {
	text, err := json.Marshal(document)
	testutil.RequireNoError(t, err)
	nodes, err := schema.Parse("p.yaml", text, func(name string) (string, bool) {
		return "localhost:1", bytes.Contains(text, []byte("${"+name+"}"))
	})
	if err != nil {
		return err
	}
	return schema.Decode(nodes[0], new(config.Pipeline), catalog)
}

// mutate calls try with each copy of value that has one change of structure.
func mutate(value any, path string, try func(change string, changed any)) {
	for name, other := range map[string]any{
		"null": nil, "a number": json.Number("7"), "a fraction": json.Number("-0.5"), "a flag": true,
		"an empty list": []any{}, "an empty mapping": map[string]any{}, "a list of itself": []any{value},
	} {
		try(path+" becomes "+name, other)
	}
	switch value := value.(type) {
	case map[string]any:
		with := func(key string, item any) map[string]any {
			changed := maps.Clone(value)
			changed[key] = item
			return changed
		}
		try(path+" becomes text", "nil")
		try(path+" gains a key", with("key", nil))
		for key, item := range value {
			without := maps.Clone(value)
			delete(without, key)
			try(path+" loses "+key, without)
			mutate(item, path+"."+key, func(change string, changed any) { try(change, with(key, changed)) })
		}
	case []any:
		for i, item := range value {
			mutate(item, path+"[]", func(change string, changed any) { try(change, slices.Replace(slices.Clone(value), i, i+1, changed)) })
		}
	}
}

func TestEveryFieldIsDescribed(t *testing.T) {
	all, err := listReferencePages()
	testutil.RequireNoError(t, err)
	for _, a := range all {
		for _, field := range a.Fields {
			if field.Doc == "" {
				t.Errorf("%s %s: %s has no doc tag", a.group, a.Name, field.Path)
			}
		}
		if a.group == keyGroup && a.Example != "" {
			testutil.RequireNoError(t, validateSnippet(t, a.Example))
		}
	}
}
