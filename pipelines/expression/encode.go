package expression

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines/decimal"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/timestamp"
)

var errNotUTF8 = errors.New("text that is not UTF-8 cannot be encoded as JSON; encode it with toBase64()")

// AppendJSON appends v, which is nil, text or JSON, as compact and valid JSON with no tags.
func AppendJSON(dst []byte, v record.Value) ([]byte, error) {
	out, err := AppendTypedJSON(dst, v)
	if v.IsNil() || v.Format != record.TypedJSON && v.Format.Type == 0 {
		return out, err
	}
	return record.AppendUntagged(out[:len(dst)], out[len(dst):]), err
}

// AppendTypedJSON is [AppendJSON] that keeps the types of v as tags.
func AppendTypedJSON(dst []byte, v record.Value) ([]byte, error) {
	switch {
	case v.IsNil():
		return append(dst, "null"...), nil
	case v.IsText():
		return appendQuoted(record.AppendTag(dst, v.Format.Type), stringOf(v.Data))
	}
	data := record.TrimByteOrderMark(v.Data)
	if v.Format != record.TypedJSON && !isValid(data) {
		return dst, newNotJSONError(valueRoot, data)
	}
	return appendCompact(dst, stringOf(data), keepEscapes), nil
}

// AppendFloat appends f as expressions write it. JSON cannot represent every float.
func AppendFloat(dst []byte, f float64) ([]byte, error) {
	if _, err := finite(f); err != nil {
		return dst, err
	}
	return appendFinite(dst, f), nil
}

func appendFinite(dst []byte, f float64) []byte {
	if math.Abs(f) >= intLimit {
		// Plain digits would be read back as an integer that does not fit.
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return jsontext.AppendFloat(dst, f, 64)
}

func appendQuoted(dst []byte, text string) ([]byte, error) {
	if isPlain(bytesOf(text)) {
		return append(append(append(dst, '"'), text...), '"'), nil
	}
	out, err := jsontext.AppendQuote(dst, bytesOf(text))
	if err != nil {
		return dst, errNotUTF8
	}
	return out, nil
}

// isPlain reports whether text is ASCII that needs no escape.
func isPlain(text []byte) bool {
	if len(text) < 8 {
		for _, c := range text {
			if c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
				return false
			}
		}
		return true
	}
	found := specialBytes(binary.LittleEndian.Uint64(text[len(text)-8:]))
	for ; len(text) > 8; text = text[8:] {
		found |= specialBytes(binary.LittleEndian.Uint64(text))
	}
	return found == 0
}

// An escapeMode controls whether strings keep their escapes when JSON is compacted.
type escapeMode bool

const (
	keepEscapes      escapeMode = false
	normalizeEscapes escapeMode = true
)

// appendCompact appends valid JSON without its white space.
func appendCompact(dst []byte, valid string, escapes escapeMode) []byte {
	data, copied := bytesOf(valid), 0
	for i := 0; i < len(data); {
		switch c := data[i]; {
		case c == '"':
			end, escaped := skipString(data, i)
			if escaped && escapes == normalizeEscapes {
				dst, _ = appendQuoted(append(dst, data[copied:i]...), stringOf(AppendUnquoted(nil, data[i:end])))
				copied = end
			}
			i = end
		case c <= ' ' && c != record.TagMarker:
			dst = append(dst, data[copied:i]...)
			i = skipSpace(data, i)
			copied = i
		default:
			i++
		}
	}
	return append(dst, data[copied:]...)
}

// isCompact reports whether valid JSON has no spaces, tags or escapes at all.
func isCompact(valid string) bool {
	data := bytesOf(valid)
	for i := 0; i < len(data); {
		next, escaped := i+1, false
		if data[i] == '"' {
			next, escaped = skipString(data, i)
		}
		if escaped || data[i] <= ' ' {
			return false
		}
		i = next
	}
	return true
}

// scalarOf unboxes anything but a list or a mapping.
func scalarOf(v any) (operand, error) {
	switch v := v.(type) {
	case nil:
		return nilOperand, nil
	case bool:
		return boolOperand(v), nil
	case int, decimal.Decimal, float64:
		return numberOf(v), nil
	case numeral:
		return numeralOperand(string(v)), nil
	case typedText:
		return typedOperand(v.textType, v.text), nil
	case string:
		return textOperand(v), nil
	case time.Time:
		if o := timeOperand(v); o.kind != fallback {
			return o, nil
		}
		text, err := v.UTC().MarshalText()
		if err != nil {
			return operand{}, timestamp.ErrYearRange
		}
		return typedOperand(record.Time, stringOf(text)), nil
	case time.Duration:
		return typedOperand(record.Duration, v.String()), nil
	case zone:
		return textOperand(v.location.String()), nil
	default:
		return operand{}, nil
	}
}

// appendBoxed appends what expr contains as compact JSON, with tags.
func appendBoxed(dst []byte, v any, depth int) (_ []byte, err error) {
	if len(dst) > maxBytes {
		return dst, errMemory
	}
	switch v := v.(type) {
	case []any:
		return appendContainer(dst, "[]", nil, v, depth)
	case object:
		if v.source != "" {
			return appendCompact(dst, v.source, normalizeEscapes), nil
		}
		return appendContainer(dst, "{}", v.names, v.values, depth)
	}
	scalar, err := scalarOf(v)
	if err != nil {
		return dst, err
	}
	return scalar.appendJSON(dst)
}

func appendContainer(dst []byte, brackets string, names []string, values []any, depth int) (_ []byte, err error) {
	if depth == maxDepth {
		return dst, errTooDeep
	}
	dst = append(dst, brackets[0])
	for i, value := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		if names != nil {
			if dst, err = appendQuoted(dst, names[i]); err != nil {
				return dst, err
			}
			dst = append(dst, ':')
		}
		if dst, err = appendBoxed(dst, value, depth+1); err != nil {
			return dst, err
		}
	}
	return append(dst, brackets[1]), nil
}

// textOf is string(): text as it is, a time as RFC 3339, and the rest as JSON.
func textOf(v any) (string, error) {
	switch scalar, err := scalarOf(v); {
	case err != nil:
		return "", err
	case scalar.kind == nilKind:
		return "", newOperandTypeError(v)
	case scalar.kind == textKind:
		return scalar.text, nil
	case scalar.kind != fallback:
		return stringOf(scalar.appendText(nil)), nil
	}
	return toPlainJSON(v)
}

func toPlainJSON(v any) (string, error) {
	data, err := appendBoxed(nil, v, 0)
	return stringOf(record.AppendUntagged(data[:0], data)), err
}
