package schema

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"gopkg.in/yaml.v3"
)

// The limits of Parse. All but the first apply with aliases expanded, so that a small
// file cannot expand to a huge one.
const (
	MaxFileSize     = 1 << 20  // bytes
	maxDepth        = 64       // levels of nesting
	maxNodes        = 100_000  // keys and values in a file
	maxExpandedSize = 16 << 20 // bytes of text in a file, with variables replaced
)

// Parse returns one node for each document in src that is not empty. It resolves aliases and
// merges, and replaces ${NAME} and ${NAME:-default} in scalars through lookup; as in a shell, the
// default also replaces an empty value. A nil lookup has no variables.
//
// Beside an error it returns what it could parse, so that Decode can add its own.
func Parse(file string, src []byte, lookup func(name string) (string, bool)) ([]*Node, error) {
	if len(src) > MaxFileSize {
		return nil, &Error{Position: Position{file, 1, 1}, Message: fmt.Sprintf("the file is larger than %s", Size(MaxFileSize))}
	}
	source, err := newSource(file, src)
	if err != nil {
		return nil, err
	}
	if lookup == nil {
		lookup = func(string) (string, bool) { return "", false }
	}
	documents, syntaxErr := source.documents()
	w := newWalker(source, lookup)
	var roots []*Node
	for _, document := range documents {
		root := w.walk(document, 1)
		if w.overLimit != nil {
			return roots, w.overLimit
		}
		if root.Kind != Null || root.Text != "" {
			roots = append(roots, root)
		}
	}
	if syntaxErr == nil { // or else the alias may be in the part that was not read
		w.markUnusedAnchors()
	}
	for _, root := range roots {
		w.reportUsed(root, true)
	}
	return roots, Join(append(w.errs, syntaxErr)...)
}

// documents returns the root of each document before the first syntax error.
func (s *source) documents() (roots []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(string(s.text)))
	defer func() {
		// yaml.v3 panics where it thinks a state impossible.
		if problem := recover(); problem != nil {
			err = s.syntaxError(decoder, fmt.Errorf("%v", problem))
		}
	}()
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return roots, s.syntaxError(decoder, err)
		}
		roots = append(roots, document.Content...)
	}
}

// extensionPrefix starts a key of the root mapping that is only a home for anchors.
const extensionPrefix = "x-"

func isExtension(key *Node) bool { return strings.HasPrefix(key.Text, extensionPrefix) }
