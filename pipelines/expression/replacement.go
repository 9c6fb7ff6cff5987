package expression

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var (
	// groupReference matches $$, ${name}, $name and \1.
	groupReference = regexp.MustCompile(`\$(?:\$|\{(\w+)\}|(\w+))|\\([1-9])`)

	errUnknownGroup   = errors.New("the replacement refers to a group that the pattern does not have; for a dollar sign, write $$")
	errBackslashGroup = errors.New(`the replacement refers to a group as $1, not as \1; for a backslash before a digit, use replace() afterwards`)
)

// compileReplacement returns replacement as a template for [regexp.Regexp.Expand], which
// would read $1_ as the group "1_" and insert nothing for it. Here a reference is the
// longest group of pattern that the word starts with, and no such group is an error.
func compileReplacement(pattern *regexp.Regexp, replacement string) (template string, err error) {
	hasGroup := func(name string) bool {
		number, notNumber := strconv.Atoi(name)
		return pattern.SubexpIndex(name) >= 0 || notNumber == nil && number <= pattern.NumSubexp() && strconv.Itoa(number) == name
	}
	template = groupReference.ReplaceAllStringFunc(replacement, func(reference string) string {
		match := groupReference.FindStringSubmatch(reference)
		switch braced, word, escaped := match[1], match[2], match[3]; {
		case escaped != "" && hasGroup(escaped):
			err = errBackslashGroup
		case braced != "" && !hasGroup(braced):
			err = errUnknownGroup
		case word != "":
			for end := len(word); end > 0; end-- {
				if splitsNumber := end < len(word) && strings.Trim(word[:end+1], "0123456789") == ""; !splitsNumber && hasGroup(word[:end]) {
					return "${" + word[:end] + "}" + word[end:]
				}
			}
			err = errUnknownGroup
		}
		return reference
	})
	return template, err
}

func regexReplace(m *machine, text string, pattern *regexp.Regexp, rest []any) (any, error) {
	replacement, ok := rest[0].(string)
	if !ok {
		return nil, newOperandTypeError(rest...)
	}
	template, err := replacement, error(nil)
	if strings.ContainsAny(replacement, `$\`) {
		template, err = m.getTemplate(pattern, replacement)
	}
	if err != nil {
		return nil, err
	}
	var out []byte
	copied := 0
	for i, spans := range pattern.FindAllStringSubmatchIndex(text, maxItems+1) {
		out = pattern.ExpandString(append(out, text[copied:spans[0]]...), template, text, spans)
		copied = spans[1]
		if i == maxItems || len(out) > maxBytes {
			return nil, errMemory
		}
	}
	return stringOf(append(out, text[copied:]...)), nil
}

func (m *machine) getTemplate(pattern *regexp.Regexp, replacement string) (string, error) {
	key := strconv.Itoa(len(replacement)) + ":" + replacement + pattern.String()
	return m.templates.get(key, func(string) (string, error) { return compileReplacement(pattern, strings.Clone(replacement)) })
}
