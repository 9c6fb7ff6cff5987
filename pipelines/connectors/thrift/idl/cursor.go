package idl

import "strings"

// maxNesting bounds types and constants within each other.
const maxNesting = 64

// A cursor is one token of lookahead. After its first error it stays at the end of the
// file, so that every rule unwinds with no check of its own.
type cursor struct {
	scanner
	next  token
	depth int
	err   error
}

func (c *cursor) stop(err error) {
	if c.err == nil {
		c.err = err
	}
	c.next = token{file: c.file}
}

func (c *cursor) fail(at token, format string, args ...any) {
	if c.err == nil {
		c.stop(at.errorf(format, args...))
	}
}

func (c *cursor) expected(what string) { c.fail(c.next, "expected %s, found %s", what, c.next) }

func (c *cursor) advance() token {
	taken := c.next
	if c.err == nil {
		var err error
		if c.next, err = c.scan(); err != nil {
			c.stop(err)
		}
	}
	return taken
}

// accept takes the next token if it is this keyword or symbol.
func (c *cursor) accept(text string) bool {
	if c.next.text != text || c.next.kind == textToken {
		return false
	}
	c.advance()
	return true
}

func (c *cursor) expect(text string) {
	if !c.accept(text) {
		c.expected(`"` + text + `"`)
	}
}

func (c *cursor) take(kind tokenKind, what string) token {
	if c.next.kind != kind {
		c.expected(what)
	}
	return c.advance()
}

// name takes the name under which something is declared.
func (c *cursor) name(what string) token {
	name := c.take(wordToken, what)
	if strings.ContainsAny(name.text, ".-") {
		c.fail(name, "a name contains only letters, digits and underscores")
	}
	return name
}

func (c *cursor) separator() { _ = c.accept(",") || c.accept(";") }

// until calls item for each item of a list that is already open, and takes what closes it.
func (c *cursor) until(closing string, item func()) {
	for !c.accept(closing) {
		if c.next.kind == endToken {
			c.expect(closing)
			return
		}
		item()
		c.separator()
	}
}

// nest increments the depth, and returns the function that decrements it.
func (c *cursor) nest() func() {
	if c.depth++; c.depth > maxNesting {
		c.fail(c.next, "this is nested more than %d levels deep", maxNesting)
	}
	return func() { c.depth-- }
}
