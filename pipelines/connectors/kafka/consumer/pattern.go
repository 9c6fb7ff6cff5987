package consumer

import (
	"regexp"

	"github.com/pipectl/pipectl/schema"
)

// A Pattern is a regular expression for a topic's whole name. A nil one matches nothing.
type Pattern struct{ whole *regexp.Regexp }

// UnmarshalNode implements [schema.Unmarshaler].
func (p *Pattern) UnmarshalNode(node *schema.Node) error {
	if node.Kind != schema.Scalar || node.Text == "" {
		return node.Errorf("expected one regular expression, such as 'orders\\..*|returns'")
	}
	compiled, err := regexp.Compile(node.Text)
	if err != nil {
		return node.Errorf("%w; this is a regular expression, in which .* stands for any text", err)
	}
	compiled.Longest()
	p.whole = compiled
	return nil
}

// Describe implements [schema.Unmarshaler].
func (*Pattern) Describe() schema.Description {
	return schema.Description{Name: "regular expression", JSONSchema: map[string]any{"type": "string"}}
}

func (p *Pattern) matches(topic string) bool { return p != nil && p.whole.FindString(topic) == topic }
