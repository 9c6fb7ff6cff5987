package schema

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	excerptIndent = "\n    "
	excerptReach  = 100 // characters shown on each side of the caret
)

// A line that did not parse, or that no declaration covers, has only its keys to go by.
const secretKeyPattern = `(?i)(?:password|secret|token)["']?:\s+`

var (
	secretToLineEnd = regexp.MustCompile(secretKeyPattern + `(.+)`)
	secretInBraces  = regexp.MustCompile(secretKeyPattern + `((?:` + quotedPattern + `|\$\{\w+\}|[^,}])+)`)
	urlPassword     = regexp.MustCompile(`(://[^\s/:@]*:)([^\s/]+)@`)
	loneVariable    = regexp.MustCompile(`^["']?\$\{\w+\}["']?\s*$`)
)

// excerpt returns the error's line and a caret, each after a line break.
func (e *Error) excerpt() string {
	s := e.source
	caret := s.offset(e.Line, e.Column)
	line := span{s.lineStart(caret), s.lineEnd(caret)}
	window := span{max(line.start, caret-excerptReach), min(line.end, caret+excerptReach)}
	hidden := e.findSecrets(line, caret)

	var before, after string // the caret
	if window.start > line.start {
		before = "…"
	}
	for at := window.start; at < window.end; {
		next, piece := at+1, string(printable(s.text[at]))
		if secret, ok := covering(hidden, at); ok {
			next, piece = secret.end, redacted
		}
		if next <= caret {
			before += piece
		} else {
			after += piece
		}
		at = next
	}
	if window.end < line.end {
		after += "…"
	}
	if before+after == "" {
		return ""
	}
	return excerptIndent + before + after + excerptIndent + strings.Map(padding, before) + "^"
}

func covering(spans []span, offset int) (span, bool) {
	i := slices.IndexFunc(spans, func(s span) bool { return s.start <= offset && offset < s.end })
	if i < 0 {
		return span{}, false
	}
	return spans[i], true
}

func printable(r rune) rune {
	if isForbidden(r) {
		return utf8.RuneError
	}
	return r
}

// padding keeps tabs, so that the caret lines up however wide they are drawn.
func padding(r rune) rune {
	if r == '\t' {
		return r
	}
	return ' '
}

// findSecrets lists what an excerpt of the line must not show.
func (e *Error) findSecrets(line span, caret int) []span {
	e.source.mu.Lock()
	secrets := slices.Clone(e.source.secrets)
	e.source.mu.Unlock()

	text := string(e.source.text[line.start:line.end])
	offsets := make([]int, len(text)+1) // in the source, by byte of text
	offset := line.start
	for i := range text + "\n" {
		offsets[i] = offset
		offset++
	}
	inSource := func(start, end int) span {
		if loneVariable.MatchString(text[start:end]) {
			return span{}
		}
		return span{offsets[start], offsets[end]}
	}

	for _, match := range urlPassword.FindAllStringSubmatchIndex(text, -1) {
		secrets = append(secrets, inSource(match[4], match[5]))
	}
	byKey := secretToLineEnd
	if first := byKey.FindStringIndex(text); first != nil && strings.Contains(text[:first[0]], "{") {
		byKey = secretInBraces
	}
	for _, match := range byKey.FindAllStringSubmatchIndex(text, -1) {
		// A value that was decoded, and not as a Secret, may show its own error.
		if value := inSource(match[2], match[3]); e.inSyntax || caret < value.start || caret > value.end {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// redactSecrets conceals the parts of n that are secrets to s, without decoding n.
func redactSecrets(n *Node, s *shape) {
	if s.leaf().scalar == secretType {
		n.redact()
	} else if l := s.pointee().layout; l != nil {
		for _, field := range n.Fields {
			if o := l.option(field.Key.Text); o != nil {
				redactSecrets(field.Value, o.shape)
			}
		}
	}
}

// redact keeps n, and all inside it, out of every excerpt.
func (n *Node) redact() {
	for _, item := range n.Items {
		item.redact()
	}
	for _, field := range n.Fields {
		field.Key.redact()
		field.Value.redact()
	}
	if n.style == unwritten || loneVariable.MatchString(n.written) {
		return
	}
	secret := span{n.contentStart(), n.locate(len(n.written))}
	if n.broken {
		secret = span{n.offset, n.source.lineEnd(secret.end)}
	}
	n.source.mu.Lock()
	defer n.source.mu.Unlock()
	n.source.secrets = append(n.source.secrets, secret)
}
