package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/file/csv"
	"github.com/pipectl/pipectl/pipelines/record"
)

var (
	errNotLines  = errors.New("the first value does not end with its line; set `format: json` for a document, or `format: jsonl` to read line by line")
	errOnlyAList = errors.New("the first line is a list, and no second line was detected; " +
		"set `format: json` to make a record of each item, or `format: jsonl` for one of each line")
	errAfterList = errors.New("trailing data after the list; if each line is one record, set `format: jsonl`")

	errGluedNumber = errors.New("this is not valid JSON: a number has a leading zero or a sign inside it; write it in quotes")

	nonFinite     = regexp.MustCompile(`^-?(NaN|Infinity)`)
	listOfObjects = regexp.MustCompile(`^\[\s*\{[^\n]*\s*$`)
)

// scanJSON distinguishes a document from JSON Lines. Only in the latter can an invalid value be skipped.
func (s *scanner) scanJSON() error {
	head := bytes.TrimLeft(s.rest[:min(len(s.rest), headSize)], blanks)
	switch {
	case s.in.format == formatJSON && (isMultiline(head) || bytes.HasPrefix(head, []byte("[")) || endsLinesWithCR(head) || isUnbrokenStream(head)):
		return s.scanDocument()
	case s.in.byExtension && isMultiline(head):
		return errNotLines
	case s.in.byExtension && listOfObjects.Match(head):
		return errOnlyAList
	default:
		return s.scanLines(record.JSON)
	}
}

// isMultiline reports whether head starts with a value that spans lines, perhaps below a
// comment, as opposed to one truncated line among complete ones.
func isMultiline(head []byte) bool {
	first, rest := cutLine(head)
	second, after := cutLine(rest)
	firstErr := skipValue(first)
	switch {
	case firstErr == nil, rest == nil:
		return false
	case bytes.HasPrefix(second, []byte("{")) && skipValue(second) == nil:
		return string(first) == "["
	default:
		return errors.Is(firstErr, io.ErrUnexpectedEOF) || after != nil && errors.Is(skipValue(second), io.ErrUnexpectedEOF)
	}
}

// skipValue leaves bytes that are not UTF-8 to be reported with their record.
func skipValue(data []byte) error { return newDecoder(bytes.NewBuffer(data)).SkipValue() }

func newDecoder(r io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// A document feeds a decoder, which buffers no more than one item.
type document struct {
	*scanner
	decoder *jsontext.Decoder
	items   int64
	// fed counts the bytes that the decoder has got.
	fed int64
	// numberEnd is the offset after the last record that was a number.
	numberEnd int64
}

// scanDocument makes a record of each item of a list, or else of each value.
func (s *scanner) scanDocument() error {
	s.block.origin.Kind = record.FromDocument
	d := &document{scanner: s}
	d.decoder = newDecoder(d)
	err := d.scanValues()
	if errors.Is(err, io.EOF) {
		return nil
	}
	// The scanner has counted the lines of all that the decoder has got.
	unread := d.decoder.UnreadBuffer()
	ahead := bytes.TrimLeft(unread, blanks+",")
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	if isSyntax {
		ahead = unread[min(max(syntax.ByteOffset-d.decoder.InputOffset(), 0), int64(len(unread))):]
	}
	s.line -= int64(bytes.Count(ahead, []byte("\n")))
	switch {
	case errors.Is(err, errTooLarge):
		return fmt.Errorf("%w; only a list at the top of a document is read item by item", errTooLarge)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends before it is complete")
	case isSyntax && nonFinite.Match(ahead):
		return fmt.Errorf("this is not valid JSON: it has a bare %s, for which JSON has no number; write it as null or in quotes", nonFinite.FindSubmatch(ahead)[1])
	case isSyntax:
		return fmt.Errorf("this is not valid JSON: %w", syntax.Err)
	default:
		return err
	}
}

// scanValues returns io.EOF if all is well.
func (d *document) scanValues() error {
	if d.decoder.PeekKind() != '[' {
		for {
			if err := d.addValue(); err != nil {
				return err
			}
		}
	}
	_, err := d.decoder.ReadToken()
	for err == nil && d.decoder.PeekKind() != ']' {
		err = d.addValue()
	}
	if err != nil {
		return err
	}
	_, _ = d.decoder.ReadToken() // the bracket that was seen
	if d.decoder.PeekKind() != jsontext.KindInvalid {
		return errAfterList
	}
	_, err = d.decoder.ReadToken()
	return err
}

func (d *document) addValue() error {
	data, err := d.decoder.ReadValue()
	if err != nil {
		return err
	}
	// The decoder would read 007 or 2024-01-02 at the top as several numbers.
	if data.Kind() == '0' {
		if end := d.decoder.InputOffset(); d.numberEnd > 0 && d.numberEnd == end-int64(len(data)) {
			return errGluedNumber
		}
		d.numberEnd = d.decoder.InputOffset()
	}
	if len(data) > pipelines.MaxRecordSize {
		return errTooLarge
	}
	value := record.Value{Data: d.arena.Copy(data), Format: record.JSON}
	if !utf8.Valid(data) {
		value = d.in.markInvalid(value.Data, csv.ErrNotUTF8)
	}
	d.items++
	d.add(value, d.items)
	return nil
}

// Read serves the decoder, which would buffer a value of any size.
func (d *document) Read(p []byte) (int, error) {
	if d.fed-d.decoder.InputOffset() > pipelines.MaxRecordSize+chunkSize {
		return 0, errTooLarge
	}
	for len(d.rest) == 0 {
		if !d.fill() {
			return 0, d.err
		}
	}
	data := d.take(copy(p, d.rest))
	d.fed += int64(len(data))
	d.line += int64(bytes.Count(data, []byte("\n")))
	return len(data), nil
}
