package client

import (
	"fmt"
	"os"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

// A Secret is the option NAME, or the file that NAME_file points to.
type Secret struct {
	name string
	text schema.Secret
	file string
}

// NewSecret requires exactly one of text and file, which are options of node.
func NewSecret(b *pipelines.Builder, node *schema.Node, name string, text schema.Secret, file string) (Secret, error) {
	switch {
	case text == "" && file == "":
		return Secret{}, node.Errorf("%s is missing or empty; give it, or %[1]s_file", name)
	case text != "" && file != "":
		return Secret{}, node.Errorf("give %s or %[1]s_file, not both", name)
	case file != "":
		file = b.Path(file)
	}
	return Secret{name, text, file}, nil
}

// Read returns the current value, and reads the file in every call.
func (s Secret) Read() (string, error) {
	if s.file == "" {
		return string(s.text), nil
	}
	content, err := os.ReadFile(s.file)
	if err != nil {
		return "", credentialError{fmt.Errorf("cannot read %s_file: %w", s.name, err)}
	}
	text := strings.TrimRight(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n") // as editors leave it
	if text == "" {
		return "", credentialError{fmt.Errorf("%s_file %s is empty", s.name, s.file)}
	}
	return text, nil
}

// A credentialError is a failure to obtain the credentials.
type credentialError struct{ error }
