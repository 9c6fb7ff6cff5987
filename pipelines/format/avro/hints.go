package avro

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

// JSON cannot tell some branches of a union apart, such as int and long. Where the
// encoder would choose another branch than the one that was read, the enclosing record
// gets hints in transcode.BranchesField. A hint is the branch's name or, for an array or a
// map, an object of hints by index or key: {"count":"long","attributes":{"k":"float"}}.

// AppendAnnotatedJSON implements [transcode.Annotator].
func (s *Schema) AppendAnnotatedJSON(dst, data []byte) ([]byte, error) {
	d := decoder{data: data, annotates: true}
	return d.appendRoot(dst, s.root)
}

// hasAmbiguousBranches reports whether two of a union's branches may produce the same JSON.
func hasAmbiguousBranches(branches []*node) bool {
	isObject := func(n *node) bool { return n.kind == recordKind || n.kind == mapKind }
	// Untagged text may be written as a float or as bytes too.
	takesText := func(n *node) bool { return n.isTextual() || n.isFloat() || n.isBinary() }
	for _, inClass := range []func(*node) bool{(*node).isNumeric, takesText, isObject} {
		if first := slices.IndexFunc(branches, inClass); first >= 0 && slices.ContainsFunc(branches[first+1:], inClass) {
			return true
		}
	}
	return false
}

// addHint names the branch that json was read from, unless the encoder would choose it anyway.
func (d *decoder) addHint(union, branch *node, json []byte, depth int) {
	e := getEncoder(json)
	defer encoders.Put(e)
	wire, err := e.branch(json[len(json):], union, json, depth)
	if index, _ := binary.Varint(wire); err != nil || union.branches[index].name != branch.name {
		d.hints, _ = expression.AppendQuoted(d.hints, []byte(branch.name)) // checked with its schema
	}
}

// labelHint makes the hint that starts at start a member of an object.
func (d *decoder) labelHint(start int, label []byte) {
	d.hints = append(slices.Insert(d.hints, start, label...), ',')
}

// labelEntryHint is labelHint for a map's key, which is JSON with its colon, or else an array's index.
func (d *decoder) labelEntryHint(start int, key []byte, index int) {
	if len(key) == 0 {
		key = []byte(`"` + strconv.Itoa(index) + `":`)
	}
	d.labelHint(start, key)
}

// moveHints appends the hints of a record's fields, which begin at start, as its last member.
func (d *decoder) moveHints(dst []byte, start int) []byte {
	dst = append(append(dst, `"`+transcode.BranchesField+`":{`...), d.hints[start:]...)
	d.hints = d.hints[:start]
	return transcode.Close(dst, '}')
}

// indexHints returns the members of an object of hints, and nil for anything else.
func indexHints(object []byte) map[string][]byte {
	if object == nil || object[0] != '{' {
		return nil
	}
	hints := map[string][]byte{}
	for name, hint := range expression.Members(object) {
		hints[string(name)] = hint
	}
	return hints
}
