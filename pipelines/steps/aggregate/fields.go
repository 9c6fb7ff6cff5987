package aggregate

import (
	"cmp"
	"slices"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// A field is one call in an aggregate's value.
type field struct {
	// label is the field's name in the result, if the result is a mapping.
	label  string
	quoted []byte
	mapped bool
	expression.Call
	function *function
}

// fields is an aggregate's value, in the order in which it was written.
type fields []field

func (*fields) Describe() schema.Description {
	call := map[string]any{"type": "string", "pattern": `\(|\$\{`, "patternErrorMessage": "Expected a call, such as count() or sum(value.qty)."}
	return schema.Description{
		Name:       "call or mapping of calls",
		JSONSchema: map[string]any{"anyOf": []any{call, map[string]any{"type": "object", "minProperties": 1, "additionalProperties": call}}},
	}
}

func (fs *fields) UnmarshalNode(n *schema.Node) error {
	if n.Kind != schema.Mapping || len(n.Fields) == 0 {
		f, err := parseField(n)
		*fs = fields{f}
		return err
	}
	var errs []error
	for _, item := range n.Fields {
		f, err := parseField(item.Value)
		f.label, f.mapped = item.Key.Text, true
		if err == nil {
			f.quoted, err = expression.AppendJSON(nil, record.TextValue(f.label))
		}
		*fs, errs = append(*fs, f), append(errs, err)
	}
	return schema.Join(errs...)
}

func parseField(n *schema.Node) (field, error) {
	if n.Kind != schema.Scalar {
		return field{}, n.Errorf("expected a call, such as count() or sum(value.amount)")
	}
	names := make([]string, len(functions))
	for i, f := range functions {
		names[i] = f.name
	}
	call, err := expression.ParseCall(n, names)
	if err != nil {
		return field{}, err
	}
	f := &functions[slices.Index(names, call.Name)]
	if len(call.Args) < f.minArgs || len(call.Args) > f.maxArgs {
		return field{}, n.Errorf("wrong number of arguments; write %s", f.usage)
	}
	return field{Call: call, function: f}, nil
}

// getStoredOrder returns the fields' indexes by label, so that reordering them in
// the file keeps the state.
func (fs fields) getStoredOrder() []int {
	order := make([]int, len(fs))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(fs[a].label, fs[b].label) })
	return order
}
