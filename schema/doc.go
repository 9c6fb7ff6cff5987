// Package schema reads YAML into Go structs strictly, and describes those
// structs as JSON Schema and as a [Manual], all from one declaration.
//
// [Parse] turns a file into a tree of [Node] values with their positions. [Decode] fills a struct from
// that tree. Both report every error at once, each with its source line and a caret.
//
// # Tags
//
//	yaml:"name"      the key; a field without one is left alone
//	doc:"…"          its meaning, for editors and the reference
//	default:"…"      YAML, decoded as the field's type when the key is absent
//	required:"true"  the key must be there; text, a list or a mapping must not be empty
//	enum:"a,b"       the allowed values of the field, or of its items
//	min:"1" max:"9"  the bounds of a number, duration or size, or of such items
//	choice:"group"   on a Choice or []Choice: keys that name variants of a Catalog
//
// # Types
//
// A field may be a string, bool, integer or float, a [time.Duration], [Size] or
// [Secret], a slice (one item serves as a list), a map with string keys, a slice
// of [Entry], a struct, a pointer (nil when absent), a *[Node] (anything) or an
// [Unmarshaler]. Embedded structs are inline. An untagged field Node *Node
// receives the struct's own node.
//
// Scalars are decoded from their text, whatever type YAML would give them: a
// variable may fill a number, and 007 or no stays text in a string. A key with no
// value is an empty struct, list or mapping, and an error for a scalar.
package schema
