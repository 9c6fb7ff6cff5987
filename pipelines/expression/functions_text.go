package expression

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
)

var errPattern = errors.New("the pattern is not a regular expression")

func words(text string) (any, error) {
	list := []any{}
	for word := range strings.FieldsSeq(text) {
		if list = append(list, word); len(list) > maxItems {
			return nil, errMemory
		}
	}
	return list, nil
}

// position counts in characters, so that its result can cut a slice.
func position(find func(text, part string) int) callFunc {
	return func(_ *machine, args []any) (any, error) {
		text, part, ok := twoOf[string, string](args)
		if !ok {
			return nil, newOperandTypeError(args...)
		}
		if i := find(text, part); i >= 0 {
			return utf8.RuneCountInString(text[:i]), nil
		}
		return -1, nil
	}
}

// splitWithinBudget counts the parts before split makes them.
func splitWithinBudget(split callFunc) callFunc {
	return func(m *machine, args []any) (any, error) {
		if text, separator, ok := twoOf[string, string](args); ok {
			if err := m.checkBudget(strings.Count(text, separator) * itemBytes); err != nil {
				return nil, err
			}
		}
		return split(m, args)
	}
}

// join lets expr's join take items that are not text.
func join(joinTexts callFunc) callFunc {
	return func(m *machine, args []any) (any, error) {
		items, ok := args[0].([]any)
		if !ok {
			return nil, newNotListError(args[0])
		}
		texts, err := textsOf(m, items)
		if err != nil {
			return nil, err
		}
		args[0] = listOf(texts)
		return joinTexts(m, args)
	}
}

func textsOf(m *machine, items []any) (_ []string, err error) {
	texts := make([]string, len(items))
	size := 0
	for i, item := range items {
		if texts[i], err = textOf(item); err != nil {
			return nil, err
		}
		size += len(texts[i])
		if err := m.checkBudget(size); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// withTexts adapts a function that takes its arguments as string() writes them.
func withTexts(fn func(texts []string) any) callFunc {
	return func(m *machine, args []any) (any, error) {
		texts, err := textsOf(m, args)
		if err != nil {
			return nil, err
		}
		return fn(texts), nil
	}
}

func sha256Hex(texts []string) any {
	digest := sha256.Sum256(bytesOf(texts[0]))
	return hex.EncodeToString(digest[:])
}

func hmacHex(texts []string) any {
	mac := hmac.New(sha256.New, bytesOf(texts[1]))
	mac.Write(bytesOf(texts[0]))
	return hex.EncodeToString(mac.Sum(nil))
}

func checksum(texts []string) any { return int(crc32.ChecksumIEEE(bytesOf(texts[0]))) }

func newUUID(*machine, []any) (any, error) { return uuid.NewString(), nil }

// withPattern adapts a function whose first arguments are text and a pattern.
func withPattern(fn func(m *machine, text string, pattern *regexp.Regexp, rest []any) (any, error)) callFunc {
	return func(m *machine, args []any) (any, error) {
		text, source, ok := twoOf[string, string](args)
		if !ok {
			return nil, newOperandTypeError(args...)
		}
		pattern, err := m.patterns.get(source, regexp.Compile)
		if err != nil {
			return nil, errPattern
		}
		return fn(m, text, pattern, args[2:])
	}
}

func matches(_ *machine, text string, pattern *regexp.Regexp, _ []any) (any, error) {
	return pattern.MatchString(text), nil
}

func regexFind(_ *machine, text string, pattern *regexp.Regexp, _ []any) (any, error) {
	return matched(text, pattern.FindStringIndex(text)), nil
}

func matched(text string, span []int) any {
	if span == nil || span[0] < 0 {
		return nil
	}
	return text[span[0]:span[1]]
}

// The functions that list matches stop one past the limit, which then fails them.

func regexFindAll(_ *machine, text string, pattern *regexp.Regexp, _ []any) (any, error) {
	return listOf(pattern.FindAllString(text, maxItems+1)), nil
}

func regexSplit(_ *machine, text string, pattern *regexp.Regexp, _ []any) (any, error) {
	return listOf(pattern.Split(text, maxItems+1)), nil
}

func regexGroups(_ *machine, text string, pattern *regexp.Regexp, _ []any) (any, error) {
	spans := pattern.FindStringSubmatchIndex(text)
	if spans == nil {
		return nil, nil
	}
	var groups object
	for i, name := range pattern.SubexpNames()[1:] {
		if name == "" {
			name, _ = textOf(i + 1)
		}
		groups.put(name, matched(text, spans[2*i+2:]))
	}
	return groups, nil
}
