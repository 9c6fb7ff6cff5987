package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxErrorsShown is how many errors the result of Join prints. It holds them all.
const maxErrorsShown = 20

// Error is an error at a position in a file.
type Error struct {
	Position
	Message string

	source   *source
	cause    error
	inSyntax bool // found before anything knew what the value means
}

// Error returns "file:line:col: message", then the source line and a caret. The
// line is as written, so it never shows a variable's value; secrets are omitted.
func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	headline := fmt.Sprintf("%s: %s", e.Position, e.Message)
	if e.source == nil {
		return headline
	}
	return headline + e.excerpt()
}

// Unwrap leads to what the message wrapped with %w.
func (e *Error) Unwrap() error { return e.cause }

// Join gathers errors into one: flattened, without nils and repeats, and sorted
// by position, those with none first. It returns nil if none is left.
func Join(errs ...error) error {
	type identity struct {
		Position
		message string
	}
	var list joinedError
	seen := map[identity]bool{}
	for _, err := range flatten(errs) {
		id := identity{Position: getPosition(err)}
		if positioned, ok := err.(*Error); ok { //nolint:errorlint // A wrapper has a message of its own.
			id.message = positioned.Message
		} else {
			id.message = err.Error()
		}
		if !seen[id] {
			seen[id] = true
			list = append(list, err)
		}
	}
	if len(list) == 0 {
		return nil
	}
	slices.SortStableFunc(list, func(a, b error) int {
		p, q := getPosition(a), getPosition(b)
		return cmp.Or(cmp.Compare(p.File, q.File), cmp.Compare(p.Line, q.Line), cmp.Compare(p.Column, q.Column))
	})
	return list
}

func flatten(errs []error) []error {
	var flat []error
	for _, err := range errs {
		if parts := splitErrors(err); parts != nil {
			flat = append(flat, flatten(parts)...)
		} else if err != nil {
			flat = append(flat, err)
		}
	}
	return flat
}

// splitErrors opens the result of Join or errors.Join. An error that adds words to
// its parts, as fmt.Errorf does with two %w, stays whole.
func splitErrors(err error) []error {
	switch joined := err.(type) { //nolint:errorlint // Only the outermost error may be opened.
	case joinedError:
		return joined
	case interface{ Unwrap() []error }:
		if plain := errors.Join(joined.Unwrap()...); plain != nil && plain.Error() == err.Error() {
			return joined.Unwrap()
		}
	}
	return nil
}

func getPosition(err error) Position {
	if positioned, ok := errors.AsType[*Error](err); ok {
		return positioned.Position
	}
	return Position{}
}

type joinedError []error

func (l joinedError) Unwrap() []error { return l }

func (l joinedError) Error() string {
	var lines []string
	for _, err := range l[:min(len(l), maxErrorsShown)] {
		lines = append(lines, err.Error())
	}
	if hidden := len(l) - maxErrorsShown; hidden > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", hidden))
	}
	return strings.Join(lines, "\n")
}
