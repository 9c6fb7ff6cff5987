package schema_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pipectl/pipectl/schema"
)

// A small pipeline language that uses every kind of field.

type document struct {
	Name     string                 `yaml:"name" required:"true" doc:"Names the pipeline."`
	Interval time.Duration          `yaml:"interval" default:"100ms" min:"1ms" max:"30d"`
	Count    int                    `yaml:"count" default:"3" min:"1" max:"9"`
	Port     uint16                 `yaml:"port"`
	Ratio    float64                `yaml:"ratio" max:"1"`
	Fast     *bool                  `yaml:"fast"`
	Buffer   schema.Size            `yaml:"buffer" default:"64KiB"`
	Modes    []string               `yaml:"modes" enum:"read,write,1"`
	Labels   map[string]string      `yaml:"labels"`
	Order    []schema.Entry[string] `yaml:"order"`
	Retry    retry                  `yaml:"retry"`
	Extra    *schema.Node           `yaml:"extra"`
	Steps    []step                 `yaml:"steps"`
	Sinks    []sink                 `yaml:"sinks"`
	Failed   *sink                  `yaml:"dead_letter"`
	Sections []schema.Choice        `choice:"section"`
}

type retry struct {
	Node     *schema.Node
	Attempts int `yaml:"attempts" default:"10" doc:"How often to try."`
}

type identified struct {
	Node *schema.Node
	ID   string `yaml:"id"`
}

type step struct {
	identified
	Kind schema.Choice `choice:"step"`
}

type sink struct {
	identified
	When *expression   `yaml:"when"`
	Kind schema.Choice `choice:"sink"`
}

type branch struct {
	When  expression `yaml:"when" default:"true" doc:"Picks records, as in a || b."`
	Steps []step     `yaml:"steps" required:"true"`
}

type topic struct {
	Topic  string `yaml:"topic" required:"true" doc:"Where records go."`
	Format string `yaml:"format" enum:"json,text" default:"json"`
	Batch  int    `yaml:"batch" min:"1"`
	Retry  *retry `yaml:"retry"`
}

type cluster struct {
	Brokers []string      `yaml:"brokers" required:"true"`
	Key     schema.Secret `yaml:"key"`
}

// expression rejects a "§" in its text, and points at it.
type expression struct{ node *schema.Node }

var errNoExpression = errors.New("expected an expression")

func (e *expression) UnmarshalNode(n *schema.Node) error {
	e.node = n
	if n.Kind != schema.Scalar {
		return errNoExpression
	}
	if at := strings.Index(n.Text, "§"); at >= 0 {
		return n.ErrorAt(at, "unexpected sign")
	}
	return nil
}

func (*expression) Describe() schema.Description {
	return schema.Description{Name: "expression", JSONSchema: map[string]any{"type": []string{"string", "number", "boolean"}}}
}

// tree is an expression, or a mapping of trees.
type tree struct{}

func (t *tree) UnmarshalNode(n *schema.Node) error {
	if n.Kind != schema.Mapping {
		return new(expression).UnmarshalNode(n)
	}
	var errs []error
	for _, field := range n.Fields {
		errs = append(errs, t.UnmarshalNode(field.Value))
	}
	return errors.Join(errs...)
}

func (*tree) Describe() schema.Description {
	description := new(expression).Describe()
	description.Nested = true
	return description
}

var catalog = schema.Catalog{
	"step": {
		{Name: "filter", Doc: "Keeps some records.", Config: reflect.TypeFor[expression]()},
		{Name: "map", Config: reflect.TypeFor[tree]()},
		{Name: "remove", Config: reflect.TypeFor[[]string]()},
		{Name: "switch", Config: reflect.TypeFor[[]branch]()},
	},
	"sink": {
		{Name: "kafka", Doc: "Writes to a topic.", Example: "kafka: {topic: out}\n", Config: reflect.TypeFor[topic]()},
		{Name: "stdout", Config: reflect.TypeFor[struct{}]()},
	},
	"section": {{Name: "cluster", Config: reflect.TypeFor[cluster]()}},
}

func lookup(name string) (string, bool) {
	value, ok := map[string]string{"FIVE": "5", "YES": "true", "EMPTY": "", "WORD": "hunter2", "SIGN": "a § b", "NULL": "null"}[name]
	return value, ok
}

// load parses and decodes as a program would.
func load(src string) (document, error) {
	var d document
	roots, err := schema.Parse("p.yaml", []byte(src), lookup)
	for _, root := range roots {
		d = document{}
		err = schema.Join(err, schema.Decode(root, &d, catalog))
	}
	return d, err
}

func mustLoad(t *testing.T, src string) document {
	t.Helper()
	d, err := load(src)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func mustParse(t *testing.T, src string) *schema.Node {
	t.Helper()
	roots, err := schema.Parse("p.yaml", []byte(src), lookup)
	if err != nil || len(roots) != 1 {
		t.Fatalf("got %d documents: %v", len(roots), err)
	}
	return roots[0]
}

// headlines drops the file's name and the excerpts from an error.
func headlines(err error) string {
	if err == nil {
		return ""
	}
	var kept []string
	for line := range strings.SplitSeq(err.Error(), "\n") {
		if !strings.HasPrefix(line, " ") {
			kept = append(kept, strings.TrimPrefix(line, "p.yaml:"))
		}
	}
	return strings.Join(kept, "\n")
}

func equal[T any](t *testing.T, got, expected T) {
	t.Helper()
	if !reflect.DeepEqual(got, expected) {
		t.Errorf("\n got: %v\nexpected: %v", got, expected)
	}
}

// errorCase is a file and the headlines of its errors.
type errorCase struct{ src, expected string }
