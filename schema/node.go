package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind is the form of a Node.
type Kind int

// The kinds of node. Aliases and merges are resolved by Parse, and have no kind.
const (
	Null Kind = iota
	Scalar
	Sequence
	Mapping
)

// Node is a YAML value with its position in its file. Aliases share nodes, so treat them as
// read-only. A nil Node, or one built in code, works but has no position.
type Node struct {
	Kind   Kind
	Text   string  // a Scalar after variables; a Null as written
	Quoted bool    // in single or double quotes
	Items  []*Node // of a Sequence
	Fields []Field // of a Mapping, in order

	source        *source
	offset        int
	style         style
	written       string // Text before variables
	substitutions []substitution
	broken        bool // Parse has reported it
	misread       bool // Decode has reported it, or one of its keys
}

// Field is a key of a mapping, with its value.
type Field struct{ Key, Value *Node }

// Position returns where the node starts.
func (n *Node) Position() Position {
	if n == nil {
		return Position{}
	}
	return n.source.position(n.offset)
}

// Get returns the value under key, or n itself if there is none, so that an error always has a position.
func (n *Node) Get(key string) *Node {
	if value := n.find(key); value != nil {
		return value
	}
	return n
}

// Written returns a scalar's text with its variables left in, which keeps their values secret.
func (n *Node) Written() string { return n.written }

// Has reports whether n is a mapping that contains key.
func (n *Node) Has(key string) bool { return n.find(key) != nil }

func (n *Node) find(key string) *Node {
	if n == nil {
		return nil
	}
	for _, field := range n.Fields {
		if field.Key.Text == key {
			return field.Value
		}
	}
	return nil
}

// Errorf returns an *Error at the node. If Text contains the value of a variable,
// and the message quotes Text with %q, the variable is named instead.
func (n *Node) Errorf(format string, args ...any) error {
	if n == nil {
		n = &Node{}
	}
	return n.errorIn(n.offset, fmt.Errorf(format, args...))
}

// ErrorAt is Errorf at a byte offset of Text. An offset inside the value of a
// variable points at the variable.
func (n *Node) ErrorAt(offset int, format string, args ...any) error {
	if n == nil {
		n = &Node{}
	}
	return n.errorIn(n.locate(n.writtenOffset(offset)), fmt.Errorf(format, args...))
}

func (n *Node) errorIn(offset int, cause error) *Error {
	message := cause.Error()
	if name := n.textByVariable(); name != "" {
		message = strings.ReplaceAll(message, strconv.Quote(n.Text), name)
	}
	return &Error{Position: n.source.position(offset), Message: message, source: n.source, cause: cause}
}

// Comment returns the comment directly after a plain scalar on its line, with its
// leading spaces, or "". It may be the rest of a value that " #" has cut short.
func (n *Node) Comment() string {
	if n == nil || n.style != plain {
		return ""
	}
	end := n.locate(len(n.written))
	hash := n.source.skip(end, " \t")
	if hash == end || n.source.at(hash) != '#' {
		return ""
	}
	return string(n.source.text[end:n.source.lineEnd(hash)])
}

// Clean reports whether n decoded with all its keys understood, so that a key
// which seems to be missing is not merely misspelt.
func (n *Node) Clean() bool { return n != nil && !n.misread && !n.containsInvalid() }

// containsInvalid reports whether Parse has reported n or a node inside it.
func (n *Node) containsInvalid() bool {
	return n.broken || slices.ContainsFunc(n.Items, (*Node).containsInvalid) ||
		slices.ContainsFunc(n.Fields, func(f Field) bool { return f.Key.broken || f.Value.containsInvalid() })
}

// summary names the node in a message.
func (n *Node) summary() string {
	const longest = 60
	switch {
	case n.Kind == Null:
		return "null"
	case n.Kind == Sequence:
		return "a list"
	case n.Kind == Mapping:
		return "a mapping"
	case n.textByVariable() != "":
		return n.textByVariable()
	}
	text := urlPassword.ReplaceAllString(n.Text, "${1}"+redacted+"@")
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest]) + "…"
	}
	return strconv.Quote(text)
}

// withPosition returns a copy of n with the position of owner, for a default value, which is in no file.
func (n *Node) withPosition(owner *Node) *Node {
	placed := &Node{Kind: n.Kind, Text: n.Text, Quoted: n.Quoted, source: owner.source, offset: owner.offset}
	for _, item := range n.Items {
		placed.Items = append(placed.Items, item.withPosition(owner))
	}
	for _, field := range n.Fields {
		placed.Fields = append(placed.Fields, Field{field.Key.withPosition(owner), field.Value.withPosition(owner)})
	}
	return placed
}
