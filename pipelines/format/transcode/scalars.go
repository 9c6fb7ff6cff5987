package transcode

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/timestamp"
)

var (
	errNotUTF8     = errors.New("the text is not UTF-8")
	errNotBase64   = errors.New("the schema expects bytes, which are written as base64; convert with toBase64()")
	errNotDuration = errors.New("the schema expects a duration, such as 1.5s or 1h30m")
)

// AppendText appends text as a JSON string.
func AppendText(dst, text []byte) ([]byte, error) {
	dst, ok := expression.AppendQuoted(dst, text)
	if !ok {
		return dst, errNotUTF8
	}
	return dst, nil
}

// Text returns the content of a JSON string of any type, which may point into it.
func Text(json []byte) ([]byte, error) {
	switch _, json = record.CutTag(json); {
	case json[0] != '"':
		return nil, Mismatch("text", json)
	case bytes.IndexByte(json, '\\') < 0:
		return json[1 : len(json)-1], nil
	}
	return jsontext.AppendUnquote(nil, json)
}

// IsText reports whether json is a string without a type tag.
func IsText(json []byte) bool {
	valueType, _ := record.CutTag(json)
	return json[0] == '"' || valueType == record.NumericCell
}

// Symbol is [Text] for an enum or another name, which a value of another type matches only by chance.
func Symbol(json []byte) ([]byte, error) {
	if !IsText(json) {
		return nil, Mismatch("text", json)
	}
	return Text(json)
}

// getTextOfType returns the content of a string that has the expected type, or is text.
func getTextOfType(json []byte, expected record.Type) ([]byte, bool) {
	if actual, _ := record.CutTag(json); actual != expected && !IsText(json) {
		return nil, false
	}
	text, err := Text(json)
	return text, err == nil
}

// AppendBytes appends data as a tagged JSON string of base64.
func AppendBytes(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(record.AppendTag(dst, record.Bytes), '"'), data), '"')
}

// Bytes reverses [AppendBytes]. It also takes text, in the standard encoding or one of alternatives.
func Bytes(json []byte, alternatives ...*base64.Encoding) ([]byte, error) {
	text, ok := getTextOfType(json, record.Bytes)
	if !ok {
		return nil, Mismatch("bytes", json)
	}
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	for i := 0; i < len(alternatives) && err != nil; i++ {
		data, err = alternatives[i].AppendDecode(nil, text)
	}
	if err != nil {
		return nil, errNotBase64
	}
	return data, nil
}

// Bool returns a JSON boolean as 0 or 1.
func Bool(json []byte) (byte, error) {
	switch json[0] {
	case 't':
		return 1, nil
	case 'f':
		return 0, nil
	}
	return 0, Mismatch("a boolean", json)
}

// IsNumber reports whether json is a number.
func IsNumber(json []byte) bool { return json[0] == '-' || json[0]-'0' <= 9 }

// Int returns an integer, in any notation, that fits the given number of bits.
func Int(json []byte, bits int) (int64, error) {
	if n, err := strconv.ParseInt(string(json), 10, bits); err == nil {
		return n, nil
	}
	digits, _ := scaled(json, 0)
	n, err := strconv.ParseInt(digits, 10, bits)
	if err != nil {
		return 0, newNotIntegerError(json, fmt.Sprintf("an integer of %d bits", bits))
	}
	return n, nil
}

// Uint is [Int] without a sign.
func Uint(json []byte, bits int) (uint64, error) {
	if n, err := strconv.ParseUint(string(json), 10, bits); err == nil {
		return n, nil
	}
	digits, _ := scaled(json, 0)
	n, err := strconv.ParseUint(digits, 10, bits)
	if err != nil {
		return 0, newNotIntegerError(json, fmt.Sprintf("an unsigned integer of %d bits", bits))
	}
	return n, nil
}

func newNotIntegerError(json []byte, expectations string) error {
	if !IsNumber(json) {
		return Mismatch(expectations, json)
	}
	return fmt.Errorf("the schema expects %s, and the number has a fraction or is out of range", expectations)
}

// HasText reports whether RFC 3339 can write the time that many seconds from the epoch.
func HasText(seconds int64) bool {
	const year0, year10000 = -62167219200, 253402300800
	return year0 <= seconds && seconds < year10000
}

// AppendTime appends t in UTC as a tagged JSON string.
func AppendTime(dst []byte, t time.Time) []byte {
	return append(t.UTC().AppendFormat(append(record.AppendTag(dst, record.Time), '"'), time.RFC3339Nano), '"')
}

// Time reads a time, or text that represents one.
func Time(json []byte) (time.Time, error) {
	text, ok := getTextOfType(json, record.Time)
	if !ok {
		return time.Time{}, Mismatch("a time", json)
	}
	// What pipectl itself writes is read without a copy, and means the same to both parsers.
	if t := (time.Time{}); bytes.HasSuffix(text, []byte("Z")) && t.UnmarshalText(text) == nil {
		return t, nil
	}
	return timestamp.Parse(string(text))
}

// Duration reads a duration, or text that represents one.
func Duration(json []byte) (time.Duration, error) {
	text, ok := getTextOfType(json, record.Duration)
	if !ok {
		return 0, Mismatch("a duration", json)
	}
	d, err := time.ParseDuration(string(text))
	if err != nil {
		return 0, errNotDuration
	}
	return d, nil
}
