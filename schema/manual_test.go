package schema_test

import (
	"reflect"
	"testing"

	"github.com/pipectl/pipectl/schema"
)

func TestManual(t *testing.T) {
	type directory struct {
		Size     schema.Size          `yaml:"size" min:"1" max:"1GB"`
		Children map[string]directory `yaml:"children"`
	}
	for config, expected := range map[reflect.Type]schema.Manual{
		catalog["step"][0].Config: {Takes: "Takes: expression."},
		catalog["step"][1].Config: {Takes: "Takes: expression, or a nested map of them."},
		catalog["sink"][1].Config: {Takes: "Takes no options."},
		catalog["step"][3].Config: {Takes: "Takes: list of object.", Fields: []schema.FieldDoc{
			{Path: "when", Type: "expression", Default: "`true`", Doc: "Picks records, as in a || b."},
			{Path: "steps", Type: "list of step", Default: "required"},
			{Path: "steps[].STEP", Type: "step", Default: "required", Doc: "One step, under its name."},
			{Path: "steps[].id", Type: "string"},
		}},
		catalog["sink"][0].Config: {Fields: []schema.FieldDoc{
			{Path: "topic", Type: "string", Default: "required", Doc: "Where records go."},
			{Path: "format", Type: "`json` or `text`", Default: "`json`"},
			{Path: "batch", Type: "integer, at least 1"},
			{Path: "retry", Type: "object"},
			{Path: "retry.attempts", Type: "integer", Default: "`10`", Doc: "How often to try."},
		}},
		reflect.TypeFor[directory](): {Fields: []schema.FieldDoc{
			{Path: "size", Type: "size, 1 to 1GB"},
			{Path: "children", Type: "map of object"},
		}},
	} {
		got, err := schema.ManualOf(config)
		equal(t, err, nil)
		equal(t, got, expected)
	}
}
