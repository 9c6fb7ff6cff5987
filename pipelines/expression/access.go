package expression

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

var errFieldOfText = errors.New("text has no fields; if it contains JSON, use `format: json` or fromJSON()")

func getPath(_ *machine, args []any) (any, error) { return getMember(args[0], args[1]) }

// getMember returns from[key]. A missing member is nil, and so is any member of nil.
func getMember(from, key any) (any, error) {
	if from == nil || key == nil {
		return nil, nil
	}
	if fields, ok := from.(object); ok {
		name, err := fieldName(key)
		return fields.get(name), err
	}
	from, key = asPlainText(from), asPlainText(key)
	i, isIndex := toInteger(key)
	_, isName := key.(string)
	switch from := from.(type) {
	case []any:
		if key == "length" {
			return nil, errors.New("a list has no fields; len() counts its items")
		}
		if isIndex {
			if i, ok := within(i, len(from)); ok {
				return from[i], nil
			}
			return nil, nil
		}
	case string:
		if isName {
			return nil, errFieldOfText
		}
		if isIndex {
			if i, ok := within(i, utf8.RuneCountInString(from)); ok {
				return characters(from, i, i+1), nil
			}
			return nil, nil
		}
	}
	if isName {
		return nil, fmt.Errorf("%s has no fields", describeType(from))
	}
	return nil, fmt.Errorf("cannot index %s with %s", describeType(from), describeType(key))
}

// within counts a negative index from the end.
func within(i, length int) (int, bool) {
	if i < 0 {
		i += length
	}
	return i, 0 <= i && i < length
}

// slice is whole[from:to]. Text is cut between characters, as len counts them.
func slice(_ *machine, args []any) (any, error) {
	if args[0] == nil {
		return nil, nil
	}
	from, to, err := rangeOf(args[1:])
	if err != nil {
		return nil, err
	}
	switch whole := asPlainText(args[0]).(type) {
	case []any:
		from, to = clamp(from, to, len(whole))
		return whole[from:to], nil
	case string:
		from, to = clamp(from, to, utf8.RuneCountInString(whole))
		return characters(whole, from, to), nil
	default:
		return nil, newOperandTypeError(whole)
	}
}

func clamp(from, to, length int) (int, int) {
	from, _ = within(from, length)
	to, _ = within(to, length)
	to = min(max(to, 0), length)
	return min(max(from, 0), to), to
}

func characters(text string, from, to int) string {
	text = text[findCharacterOffset(text, from):]
	return text[:findCharacterOffset(text, to-from)]
}

// findCharacterOffset returns the byte at which the nth character starts.
func findCharacterOffset(text string, n int) int {
	for offset := range text {
		if n <= 0 {
			return offset
		}
		n--
	}
	return len(text)
}
