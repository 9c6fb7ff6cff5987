package sql

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const binaryHint = "needs a binary column, or toBase64(); if it is an encoded key, set the source's key_format"

var (
	errNotUTF8       = errors.New("text that is not UTF-8 " + binaryHint)
	errHasNUL        = errors.New("text with a NUL character " + binaryHint)
	errNotChoice     = errors.New("the value is not exactly one of the column's choices")
	errNotChoices    = errors.New("expected the column's choices, each at most once and in the column's order, with commas between them")
	errTrailingSpace = errors.New("the column would drop the text's trailing spaces; use trim(), or a VARCHAR column")
	errNotBits       = errors.New(`expected text of the digits 0 and 1`)
)

// A padding is how a column of fixed length treats trailing spaces. Zero keeps them.
type padding uint8

const (
	// spacePadding reads back with spaces up to the column's length.
	spacePadding padding = iota + 1
	// strippedPadding reads back with no trailing spaces.
	strippedPadding
)

// checkNotBinary keeps bytes that were read as text, such as an Avro key, out of text.
func checkNotBinary(text []byte) error {
	switch {
	case !utf8.Valid(text):
		return errNotUTF8
	case bytes.IndexByte(text, 0) >= 0:
		return errHasNUL
	}
	return nil
}

func (t *columnType) checkText(text []byte) error {
	if err := checkNotBinary(text); err != nil {
		return err
	}
	// Servers reject text that is too long too, but not if the excess is spaces.
	endsInSpace := len(text) > 0 && text[len(text)-1] == ' '
	switch {
	case t.length > 0 && len(text) > t.length && utf8.RuneCount(text) > t.length:
		return fmt.Errorf("the text is longer than the column's %d characters", t.length)
	case t.maxBytes > 0 && len(text) > t.maxBytes:
		return fmt.Errorf("the text is longer than the column's %d bytes", t.maxBytes)
	case endsInSpace && (t.padding == strippedPadding || t.padding == spacePadding && utf8.RuneCount(text) < t.length):
		return errTrailingSpace
	case t.numeric && !roundTripsAsNumber(text):
		return errNeedsText
	case t.choices != nil:
		return t.checkChoices(string(text))
	}
	return nil
}

// checkChoices is stricter than MySQL, which ignores case, takes a number for
// an index or a mask, and sorts the members of a SET.
func (t *columnType) checkChoices(text string) error {
	// The catalog has a question mark for each character beyond three bytes.
	text = strings.Map(func(r rune) rune {
		if r > 0xffff {
			return '?'
		}
		return r
	}, text)
	if !t.isSet {
		if !slices.Contains(t.choices, text) {
			return errNotChoice
		}
		return nil
	}
	if text == "" {
		return nil
	}
	remaining := t.choices
	for member := range strings.SplitSeq(text, ",") {
		i := slices.Index(remaining, member)
		if i < 0 {
			return errNotChoices
		}
		remaining = remaining[i+1:]
	}
	return nil
}
