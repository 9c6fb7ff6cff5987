package schema

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// walker turns yaml.v3's tree into Nodes. An alias shares its anchor's Node, and counts its full size
// against the limits, so an exponential expansion is rejected without being built.
type walker struct {
	source  *source
	lookup  func(string) (string, bool)
	anchors map[*yaml.Node]*anchor

	nodes, bytes int // so far, with aliases expanded
	deepest      int // below the node being walked
	overLimit    error

	errs   []error
	ifUsed map[*Node][]error // errors that do not count under an x- key
}

type anchor struct {
	node                 *Node // nil while it is being walked
	offset               int
	nodes, bytes, levels int
	used                 bool
}

func newWalker(source *source, lookup func(string) (string, bool)) *walker {
	return &walker{source: source, lookup: lookup, anchors: map[*yaml.Node]*anchor{}, ifUsed: map[*Node][]error{}}
}

func (w *walker) walk(y *yaml.Node, depth int) *Node {
	n := &Node{source: w.source, offset: w.source.offset(y.Line, y.Column)}
	switch {
	case y.Kind == yaml.AliasNode:
		return w.alias(n, w.anchors[y.Alias], depth)
	case y.Anchor == "":
		w.fill(n, y, depth)
	default:
		a := &anchor{offset: n.offset}
		w.anchors[y] = a
		nodes, bytes, deepest := w.nodes, w.bytes, w.deepest
		w.deepest = depth
		w.skipAnchor(n, y)
		w.fill(n, y, depth)
		a.node, a.nodes, a.bytes, a.levels = n, w.nodes-nodes, w.bytes-bytes, w.deepest-depth
		w.deepest = max(w.deepest, deepest)
	}
	return n
}

func (w *walker) alias(n *Node, a *anchor, depth int) *Node {
	if a == nil || a.node == nil {
		w.reject(n, n.offset, "this alias is inside the value that it refers to")
		return n
	}
	a.used = true
	w.countAgainstLimits(n, a.nodes, a.bytes, depth+a.levels)
	return a.node
}

// skipAnchor moves n from its anchor, where yaml.v3 puts it, to what follows.
func (w *walker) skipAnchor(n *Node, y *yaml.Node) {
	s := w.source
	if s.at(n.offset) != '&' {
		return
	}
	at := s.skip(n.offset+len("&")+len(y.Anchor), blanks)
	for s.at(at) == '#' {
		at = s.skip(s.lineEnd(at), blanks)
	}
	if isEmpty := y.Kind == yaml.ScalarNode && y.Style == 0 && y.Value == ""; !isEmpty || s.at(at) == '!' {
		n.offset = at
	}
}

// countAgainstLimits counts a node against the limits, and reports whether they still hold.
func (w *walker) countAgainstLimits(n *Node, nodes, bytes, depth int) bool {
	w.nodes, w.bytes, w.deepest = w.nodes+nodes, w.bytes+bytes, max(w.deepest, depth)
	switch {
	case w.overLimit != nil:
	case depth > maxDepth:
		w.overLimit = w.source.errorf(n.offset, tooDeep, maxDepth)
	case w.nodes > maxNodes:
		w.overLimit = w.source.errorf(n.offset, "the file contains more than %d values, with its aliases expanded", maxNodes)
	case w.bytes > maxExpandedSize:
		w.overLimit = w.source.errorf(n.offset, "the file contains more than %s of text, with its aliases and variables expanded", Size(maxExpandedSize))
	}
	return w.overLimit == nil
}

func (w *walker) fill(n *Node, y *yaml.Node, depth int) {
	if !w.countAgainstLimits(n, 1, 0, depth) {
		return
	}
	// yaml.v3 keeps no trace of a lone "!", so look in the source. A block mapping
	// starts where its first key does, whose tag that would be.
	isBlockMapping := y.Kind == yaml.MappingNode && y.Style == 0
	if y.Style&yaml.TaggedStyle != 0 || w.source.at(n.offset) == '!' && !isBlockMapping {
		w.reject(n, n.offset, leadingCharacterHints('!'))
	}
	switch y.Kind {
	case yaml.SequenceNode:
		n.Kind = Sequence
		for _, child := range y.Content {
			n.Items = append(n.Items, w.walk(child, depth+1))
		}
		w.checkCommas(n, y)
	case yaml.MappingNode:
		n.Kind = Mapping
		w.mapping(n, y, depth)
	default:
		w.scalar(n, y)
		w.countAgainstLimits(n, 0, len(n.Text), depth)
	}
}

func (w *walker) scalar(n *Node, y *yaml.Node) {
	n.Kind, n.Text, n.written = Scalar, y.Value, y.Value
	switch {
	case y.Style&yaml.SingleQuotedStyle != 0:
		n.style, n.Quoted = singleQuoted, true
	case y.Style&yaml.DoubleQuotedStyle != 0:
		n.style, n.Quoted = doubleQuoted, true
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		n.style = block
	default:
		n.style = plain
	}
	if n.broken {
		return
	}
	if n.style == plain && noBreakLayout.MatchString(y.Value) {
		w.reject(n, n.offset, noBreakHint)
	} else if y.Tag == "!!null" {
		n.Kind = Null
	} else if errs := n.substitute(w.lookup); errs != nil {
		w.rejectIfUsed(n, errs...)
	}
}

func (w *walker) mapping(n *Node, y *yaml.Node, depth int) {
	var fields []Field
	own := map[string]*Node{}
	for pair := range slices.Chunk(y.Content, 2) {
		key, value := w.walk(pair[0], depth+1), w.walk(pair[1], depth+1)
		switch first := own[key.Text]; {
		case w.overLimit != nil:
			return
		case key.Kind == Mapping && w.source.at(n.offset) == '{' && key.offset == n.offset+1:
			w.reject(n, n.offset, templateHint)
		case key.Kind == Mapping || key.Kind == Sequence:
			w.reject(n, key.offset, "a key must be text, not "+key.summary())
		case first != nil && !key.broken:
			w.errs = append(w.errs, key.Errorf("the key %s is already on line %d", key.summary(), first.Position().Line))
		default:
			own[key.Text] = key
			fields = append(fields, Field{key, value})
		}
	}
	w.checkCommas(n, y)
	for _, field := range fields {
		if field.Key.style == plain && field.Key.written == "<<" {
			w.merge(n, field, own)
		} else {
			n.Fields = append(n.Fields, field)
		}
	}
}

// merge adds the fields that a "<<" brings, but for those whose key is taken.
func (w *walker) merge(n *Node, merge Field, taken map[string]*Node) {
	for _, from := range asList(merge.Value) {
		if from.broken {
			w.rejectIfUsed(n, w.ifUsed[from]...)
		} else if from.Kind != Mapping {
			w.reject(n, merge.Key.offset, `"<<" takes a mapping or a list of mappings, such as "<<: *name"`)
		}
		for _, field := range from.Fields {
			if taken[field.Key.Text] == nil {
				taken[field.Key.Text] = field.Key
				n.Fields = append(n.Fields, field)
			}
		}
	}
}

// checkCommas catches {a: f(x, y)}, which YAML reads as "a: f(x" and "y)".
func (w *walker) checkCommas(n *Node, y *yaml.Node) {
	if y.Style&yaml.FlowStyle == 0 {
		return
	}
	var unclosed *yaml.Node
	for _, child := range y.Content {
		if child.Kind != yaml.ScalarNode || child.Style != 0 {
			continue
		}
		balance := strings.Count(child.Value, "(") - strings.Count(child.Value, ")")
		if balance > 0 && unclosed == nil {
			unclosed = child
		} else if balance < 0 && unclosed != nil {
			w.reject(n, w.source.offset(unclosed.Line, unclosed.Column), flowHint(","))
			return
		}
	}
}

// markUnusedAnchors catches text that lost its first word to a leading "&".
func (w *walker) markUnusedAnchors() {
	for _, a := range w.anchors {
		if !a.used && a.node.style == plain && !a.node.broken {
			err := w.source.errorf(a.offset, `a leading "&" starts a YAML anchor, which nothing uses; remove it, or put the whole value in quotes`)
			w.rejectIfUsed(a.node, err)
		}
	}
}

func (w *walker) reject(n *Node, offset int, message string) {
	if !n.broken {
		w.errs = append(w.errs, w.source.errorf(offset, "%s", message))
	}
	n.broken = true
}

func (w *walker) rejectIfUsed(n *Node, errs ...error) {
	w.ifUsed[n] = append(w.ifUsed[n], errs...)
	n.broken = true
}

// reportUsed reports the held-back errors of the nodes that Decode can reach.
func (w *walker) reportUsed(n *Node, isRoot bool) {
	w.errs = append(w.errs, w.ifUsed[n]...)
	delete(w.ifUsed, n)
	for _, item := range n.Items {
		w.reportUsed(item, false)
	}
	for _, field := range n.Fields {
		w.reportUsed(field.Key, false)
		if !isRoot || !isExtension(field.Key) {
			w.reportUsed(field.Value, false)
		}
	}
}

// asList treats a single item as a list of one.
func asList(n *Node) []*Node {
	if n.Kind == Sequence && !n.broken {
		return n.Items
	}
	return []*Node{n}
}
