package transcode

import (
	"fmt"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/schema"
)

// The members of a record's JSON that are none of its fields.
const (
	// TypeField names the type of a record whose fields are ambiguous.
	TypeField = "@type"
	// BranchesField names the branches of Avro unions whose values are ambiguous.
	BranchesField = "@branches"
	// UnknownField contains the Protobuf fields that the schema lacks.
	UnknownField = "@unknown"
)

// Fields finds the fields of a record among the members of a JSON object.
type Fields struct {
	names []string
	index map[string]int
}

// Add appends a field, and returns the start of its member in JSON.
func (f *Fields) Add(name string) (label string) {
	if f.index == nil {
		f.index = map[string]int{}
	}
	f.index[name] = len(f.names)
	f.names = append(f.names, name)
	quoted, _ := expression.AppendQuoted(nil, []byte(name)) // names were checked with their schema
	return string(quoted) + ":"
}

// Alias lets a field be found by another name, unless that is taken.
func (f *Fields) Alias(alias string, field int) {
	if _, taken := f.index[alias]; !taken {
		f.index[alias] = field
	}
}

// Push appends to stack the JSON of each field and then that of the member named annotation,
// or nil where it is missing. A member that is no field is an error, since it would be lost.
func (f *Fields) Push(stack [][]byte, object []byte, annotation string) ([][]byte, error) {
	if object[0] != '{' {
		return stack, Mismatch("a mapping", object)
	}
	base, next := len(stack), 0
	for range len(f.names) + 1 {
		stack = append(stack, nil)
	}
	for name, value := range expression.Members(object) {
		i, known := next, next < len(f.names) && f.names[next] == string(name)
		if !known {
			i, known = f.index[string(name)]
		}
		switch {
		case known:
			stack[base+i], next = value, i+1
		case string(name) == annotation:
			stack[base+len(f.names)] = value
		case string(name) != TypeField && string(name) != BranchesField && string(name) != UnknownField:
			shown := fmt.Sprintf("%.64s", name)
			return stack, fmt.Errorf("the schema has no field %q%s", shown, schema.Suggest(shown, f.names))
		}
	}
	return stack, nil
}
