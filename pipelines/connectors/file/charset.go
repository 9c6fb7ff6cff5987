package file

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pipectl/pipectl/pipelines/connectors/file/csv"
	"github.com/pipectl/pipectl/schema"
)

// A charset is the value of the encoding option. The zero charset is UTF-8.
type charset struct {
	// other is nil for UTF-8, whose decoder would silently replace invalid bytes.
	other encoding.Encoding
	// unchecked lets lines of text hold any bytes.
	unchecked bool
}

// UnmarshalNode accepts the WHATWG encoding labels.
func (c *charset) UnmarshalNode(n *schema.Node) error {
	named, err := htmlindex.Get(n.Text)
	switch {
	case n.Text == "none":
		c.unchecked = true
	case err != nil, named == encoding.Replacement:
		return n.Errorf("expected an encoding, such as utf-8, utf-16le, windows-1252, iso-8859-2, shift_jis or gbk")
	case named != unicode.UTF8:
		c.other = named
	}
	return nil
}

// Describe presents a charset in the reference.
func (*charset) Describe() schema.Description {
	return schema.Description{Name: "encoding", JSONSchema: map[string]any{"type": "string"}}
}

// byteOrderMarks has nil for UTF-8.
var byteOrderMarks = map[string]encoding.Encoding{
	csv.BOM:    nil,
	"\xff\xfe": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"\xfe\xff": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

// decode returns r as UTF-8, or an error if it is not text. A byte-order mark is dropped, and overrules c.
func (c charset) decode(r io.Reader, isStream bool) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	// Waiting for more of a stream would hold back a short line that was typed. Every mark starts with a byte from 0xEF up.
	head, err := buffered.Peek(1)
	switch {
	case err == nil && !isStream:
		_, err = buffered.Peek(magicSize)
	case err == nil && head[0] >= 0xEF:
		_, err = buffered.Peek(len(csv.BOM))
	}
	head, _ = buffered.Peek(buffered.Buffered())
	if !c.unchecked {
		if err := checkMagic(head); err != nil {
			return nil, err
		}
	}
	actual := c.other
	for mark, marked := range byteOrderMarks {
		if bytes.HasPrefix(head, []byte(mark)) {
			actual = marked
			_, _ = buffered.Discard(len(mark)) // it is buffered
		}
	}
	if r = buffered; err != nil {
		r = io.MultiReader(io.LimitReader(buffered, int64(buffered.Buffered())), failedReader{err})
	}
	if actual == nil {
		return r, nil
	}
	encodedReplacement, _ := actual.NewEncoder().Bytes(replacement)
	return transform.NewReader(r, strictDecoder{actual.NewDecoder(), encodedReplacement}), nil
}

var errNotInEncoding = errors.New("the text has bytes that the source's `encoding` does not know; it may be in another")

// explain rewrites the error about invalid bytes when `encoding` is set.
func (c charset) explain(err error) error {
	if c.other != nil && errors.Is(err, csv.ErrNotUTF8) {
		return errNotInEncoding
	}
	return err
}

var replacement = []byte(string(utf8.RuneError))

// A strictDecoder leaves invalid UTF-8 where a decoder has replaced bad bytes, so that their record fails.
type strictDecoder struct {
	transform.Transformer
	// encodedReplacement is U+FFFD in the encoding. It is empty if the encoding lacks that.
	encodedReplacement []byte
}

// Transform relies on decoders writing only whole characters.
func (s strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = s.Transformer.Transform(dst, src, atEOF)
	count := bytes.Count(dst[:written], replacement)
	if count == 0 || len(s.encodedReplacement) > 0 && count <= bytes.Count(src[:read], s.encodedReplacement) {
		return written, read, err
	}
	for rest := dst[:written]; ; {
		at := bytes.Index(rest, replacement)
		if at < 0 {
			return written, read, err
		}
		rest[at], rest = 0xFF, rest[at+1:]
	}
}

// A failedReader repeats an error that a terminal returns only once.
type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

func rejectUnmarkedUTF16(head []byte) error {
	switch {
	case len(head) > 3 && head[0] != 0 && head[1] == 0 && head[3] == 0:
		return errors.New("this looks like UTF-16 with no byte-order mark; set `encoding: utf-16le`")
	case len(head) > 3 && head[0] == 0 && head[1] != 0 && head[2] == 0:
		return errors.New("this looks like UTF-16 with no byte-order mark; set `encoding: utf-16be`")
	}
	return nil
}
