package smtp

import (
	"errors"
	"fmt"
	"net/mail"
	"strings"
	"unicode"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// maxAddressLength covers a name too. It keeps a header's line within SMTP's limit.
const maxAddressLength = 900

var errAddress = errors.New("expected one address, as in ann@example.com or Ann <ann@example.com>")

// An addressTemplate makes one address, whatever is inserted.
type addressTemplate struct {
	expression.Template
	// named is set for "… <…>" with interpolation. All before the bracket is then the name, so
	// that a comma or a quote in a person's name is not parsed as syntax.
	named bool
}

// UnmarshalNode implements [schema.Unmarshaler].
func (t *addressTemplate) UnmarshalNode(n *schema.Node) error {
	if err := t.Template.UnmarshalNode(n); err != nil {
		return err
	}
	text, literal := t.Literal()
	t.named = !literal && strings.HasSuffix(n.Text, ">")
	if _, err := t.parse(text); literal && err != nil {
		return n.Errorf("%w; for several, write a list", err)
	}
	return nil
}

// Describe implements [schema.Unmarshaler].
func (*addressTemplate) Describe() schema.Description {
	return schema.Description{Name: "template", JSONSchema: map[string]any{"type": "string"}}
}

// parse returns nil for empty text. Its error contains none of the text.
func (t *addressTemplate) parse(text string) (*mail.Address, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	if len(text) > maxAddressLength || strings.ContainsFunc(text, unicode.IsControl) {
		return nil, errAddress
	}
	var name string
	if bracket := strings.LastIndexByte(text, '<'); t.named && bracket >= 0 {
		name, text = strings.Trim(text[:bracket], `" `), text[bracket:]
	}
	address, err := mail.ParseAddress(text)
	// A second @, in quotes, makes some servers relay the mail to another domain.
	if err != nil || strings.Count(address.Address, "@") != 1 {
		return nil, errAddress
	}
	if name != "" {
		address.Name = name
	}
	return address, nil
}

// bindAddresses returns one worker's function for a field's addresses, less the empty ones.
func bindAddresses(scope *expression.Scope, field string, templates ...addressTemplate) func(*record.Record) ([]*mail.Address, error) {
	fills := make([]fillFunc, len(templates))
	for i := range templates {
		fills[i] = templates[i].Bind(scope)
	}
	return func(r *record.Record) (addresses []*mail.Address, _ error) {
		for i, fill := range fills {
			text, err := fill(r)
			if err != nil {
				return nil, err
			}
			address, err := templates[i].parse(string(text))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", field, err)
			}
			if address != nil {
				addresses = append(addresses, address)
			}
		}
		return addresses, nil
	}
}
