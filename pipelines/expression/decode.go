package expression

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines/record"
)

// A reader decodes valid JSON, which may have tags, for expr. The result points into it.
type reader struct {
	data []byte
	// items counts the values that were read.
	items int
}

func (r *reader) decode(valid []byte) (any, error) {
	r.data, r.items = valid, 0
	v, _ := r.readValue(skipSpace(valid, 0))
	if r.items > maxItems {
		return nil, errMemory
	}
	return v, nil
}

// readValue returns the value at start, and the offset after it. Past maxItems that
// offset is invalid, which ends every container.
func (r *reader) readValue(start int) (v any, end int) {
	if r.items++; r.items > maxItems {
		return nil, invalid
	}
	var more bool
	switch r.data[start] {
	case '{':
		var o object
		for end, more = firstEntry(r.data, start, '}'); more; end, more = nextEntry(r.data, end, '}') {
			name, valueStart := scanName(r.data, end)
			v, end = r.readValue(valueStart)
			o.put(stringOf(name), v)
		}
		o.source = stringOf(r.data[start:min(end, len(r.data))])
		return o, end
	case '[':
		list := []any{}
		for end, more = firstEntry(r.data, start, ']'); more; end, more = nextEntry(r.data, end, ']') {
			v, end = r.readValue(end)
			list = append(list, v)
		}
		return list, end
	default:
		end = skipValue(r.data, start, 0)
		scalar, _ := operandOfJSON(nil, r.data[start:end])
		return scalar.boxed(), end
	}
}

// operandOfJSON reads one valid value. Text with escapes is appended to scratch.
func operandOfJSON(scratch, valid []byte) (operand, []byte) {
	switch valid[0] {
	case '"':
		if bytes.IndexByte(valid, '\\') < 0 {
			return textOperand(stringOf(valid[1 : len(valid)-1])), scratch
		}
		grown := AppendUnquoted(scratch, valid)
		return operand{kind: textKind, attributes: attributes{borrowed: true}, text: stringOf(grown[len(scratch):])}, grown
	case record.TagMarker:
		o, scratch := operandOfJSON(scratch, valid[record.TagSize:])
		o.textType = record.Type(valid[1])
		return o, scratch
	case '{', '[':
		return operand{kind: rawKind, text: stringOf(valid)}, scratch
	case 'n':
		return nilOperand, scratch
	case 't', 'f':
		return boolOperand(valid[0] == 't'), scratch
	default:
		return numeralOperand(stringOf(valid)), scratch
	}
}

// AppendUnquoted appends the content of a valid JSON string. Half of a surrogate
// pair, which UTF-8 cannot represent, becomes U+FFFD.
func AppendUnquoted(dst, quoted []byte) []byte {
	dst, _ = jsontext.AppendUnquote(dst, quoted) // that is its only error
	return dst
}

// DescribeSyntaxError describes the syntax error in data. The message of jsontext would quote the data.
func DescribeSyntaxError(data []byte) string {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := decoder.ReadValue()
	end := skipSpace(data, int(decoder.InputOffset()))
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case len(data) == 0:
		return "it is empty"
	case err == nil && end < len(data):
		return fmt.Sprintf("trailing data at byte %d", end)
	case err == nil:
		return fmt.Sprintf("invalid UTF-8 at byte %d", findInvalidUTF8(data))
	case !isSyntax, errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Sprintf("unexpected end of input at byte %d", len(data))
	case syntax.Err != nil && syntax.Err.Error() == "exceeded max depth":
		return fmt.Sprintf("it nests deeper than %d levels at byte %d", maxDepth, syntax.ByteOffset)
	}
	if word := nonFiniteWord.FindSubmatch(data[min(int(syntax.ByteOffset), len(data)):]); word != nil {
		return fmt.Sprintf("it has a bare %s at byte %d, which JSON does not allow; have the producer write null", word[1], syntax.ByteOffset)
	}
	return fmt.Sprintf("invalid syntax at byte %d", syntax.ByteOffset)
}

var nonFiniteWord = regexp.MustCompile(`^-?(NaN|Infinity)\b`)

func findInvalidUTF8(data []byte) (offset int) {
	for offset < len(data) {
		char, size := utf8.DecodeRune(data[offset:])
		if char == utf8.RuneError && size == 1 {
			break
		}
		offset += size
	}
	return offset
}

func newNotJSONError(of root, data []byte) error {
	option := "format"
	if of == keyRoot {
		option = "key_format"
	}
	if format, id := registryFormat(data); format != "" {
		return fmt.Errorf("the %s is not JSON: it has a Schema Registry's header (schema %d), and looks like %[3]s; give the source `%s: %[3]s`", of, id, format, option)
	}
	return fmt.Errorf("the %s is not JSON (%s); for plain text, give the source `%s: text`", of, DescribeSyntaxError(data), option)
}
