package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/file/csv"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

const (
	chunkSize = 256 << 10
	// headSize is the number of bytes that format detection reads.
	headSize = 64 << 10
	// longestLine is the largest record with its line ending.
	longestLine = pipelines.MaxRecordSize + len("\r\n")
	blockItems  = 1024
)

var errTooLarge = fmt.Errorf("a record cannot be larger than %s", schema.Size(pipelines.MaxRecordSize))

// A scanner cuts inputs into records, on the pump's goroutine. It reads into
// large chunks and never writes to a byte twice, so records can point into them.
type scanner struct {
	// send blocks until the reader takes the block, and fails once that is closed.
	send  func(block) error
	block block
	size  int
	arena record.Arena

	in      *input
	content io.Reader
	// rest is what was read and not taken yet. Its capacity is the remainder of
	// the chunk, which serves the next input too: files may be many and small.
	rest []byte
	// line is the number of the line with which rest starts.
	line int64
	// err is the error that ended reading: io.EOF at the end of the input.
	err error
}

// scan sends all the records of an input, or those before the error.
func (s *scanner) scan(in *input, content io.Reader) error {
	s.in, s.content, s.line, s.err = in, content, 1, nil
	s.block = block{origin: &record.SourcePartition{Kind: record.FromFile, Name: in.name, Partition: in.rank}, stream: in.stream}
	err := s.scanFormat()
	s.flush()
	// A failed read is also the cause of whatever seems to be cut short.
	if s.err != nil && !s.ended() && !errors.Is(s.err, errTooLarge) {
		return newReadError(in.name, s.err)
	}
	if err != nil {
		return fmt.Errorf("%s, line %d: %w", in.name, s.line, in.Encoding.explain(err))
	}
	return nil
}

func (s *scanner) scanFormat() error {
	if s.in.format == formatBytes {
		return s.scanWhole()
	}
	var err error
	if s.content, err = s.in.Encoding.decode(s.content, s.in.stream); err != nil {
		return err
	}
	s.fillHead()
	if err := rejectUnmarkedUTF16(s.rest); err != nil && !s.in.Encoding.unchecked {
		return err
	}
	if s.in.SkipRows != nil {
		if err := s.skipLines(*s.in.SkipRows); err != nil {
			return err
		}
		s.fillHead()
	}
	switch {
	case s.in.format.isTable():
		return s.scanTable()
	case s.in.format.isJSON():
		return s.scanJSON()
	default:
		return s.scanLines(record.Text)
	}
}

func (s *scanner) scanWhole() error {
	for s.fill() {
	}
	if len(s.rest) > pipelines.MaxRecordSize {
		return errTooLarge
	}
	if s.ended() {
		s.add(record.Value{Data: s.take(len(s.rest)), Format: record.Text}, 1)
	}
	return nil
}

func (s *scanner) skipLines(n int) error {
	var row csv.Row
	for ; n > 0; n-- {
		size, err := s.peekRow(csv.Dialect{Separator: ',', Unquoted: true}, &row)
		if size == 0 {
			return err
		}
		s.takeRow(size, &row)
	}
	return nil
}

// fill reads once, and reports whether there may be more. It sends what was cut
// so far first, because the read may wait.
func (s *scanner) fill() bool {
	s.flush()
	if s.err == nil && len(s.rest) >= longestLine {
		s.err = errTooLarge
	}
	if s.err != nil {
		return false
	}
	if len(s.rest) == cap(s.rest) {
		size := min(max(chunkSize, 4*len(s.rest)), longestLine)
		s.rest = append(make([]byte, 0, size), s.rest...)
	}
	var n int
	n, s.err = s.content.Read(s.rest[len(s.rest):cap(s.rest)])
	s.rest = s.rest[:len(s.rest)+n]
	return true
}

// fillHead reads the start of a file, but of a stream only the first line that
// is not blank: the next may be long in coming.
func (s *scanner) fillHead() {
	hasLine := func() bool {
		return s.in.format == formatText && bytes.Contains(s.rest, []byte("\n")) ||
			bytes.Contains(bytes.TrimLeft(s.rest, blanks), []byte("\n"))
	}
	for len(s.rest) < headSize && (!s.in.stream || !hasLine()) && s.fill() {
	}
}

func (s *scanner) ended() bool { return s.err == io.EOF } //nolint:errorlint // a wrapped EOF is a failure

// take returns bytes that are never nil, once anything was read.
func (s *scanner) take(n int) []byte {
	taken := s.rest[:n:n]
	s.rest = s.rest[n:]
	return taken
}

func (s *scanner) add(value record.Value, number int64) {
	s.addItem(item{value: value, number: number})
}

func (s *scanner) addItem(next item) {
	if s.block.items == nil {
		s.block.items = make([]item, 0, min(len(s.rest)+1, blockItems))
	}
	s.block.items = append(s.block.items, next)
	if s.size += len(next.value.Data); len(s.block.items) == blockItems || s.size >= chunkSize {
		s.flush()
	}
}

func (s *scanner) flush() {
	if len(s.block.items) == 0 {
		return
	}
	if err := s.send(s.block); err != nil {
		s.err = err
	}
	s.block.items, s.size = nil, 0
}
