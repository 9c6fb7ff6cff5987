package file

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/file/csv"
	"github.com/pipectl/pipectl/pipelines/record"
)

const blanks = " \t\r\n"

var errOnlyCR = errors.New("the lines end with CR alone; save them with LF or CRLF")

// scanLines makes a record of each line, as soon as it has arrived.
func (s *scanner) scanLines(format *record.Format) error {
	if endsLinesWithCR(s.rest) { // read on, such a file would pass for one long line
		return errOnlyCR
	}
	for searched := 0; ; {
		end := len(s.rest)
		if !s.ended() {
			end = 0
			if last := bytes.LastIndexByte(s.rest[searched:], '\n'); last >= 0 {
				end = searched + last + 1
			}
		}
		if err := s.addLines(s.take(end), format); err != nil || s.ended() {
			return err
		}
		if searched = len(s.rest); !s.fill() {
			return s.err
		}
	}
}

func (s *scanner) addLines(lines []byte, format *record.Format) error {
	allValid := s.in.Encoding.unchecked || utf8.Valid(lines)
	for ; len(lines) > 0; s.line++ {
		var line []byte
		switch line, lines = cutLine(lines); {
		case len(line) > pipelines.MaxRecordSize:
			return errTooLarge
		case !allValid && !utf8.Valid(line):
			s.add(s.in.markInvalid(line, csv.ErrNotUTF8), s.line)
		case s.in.format == formatJSON && mayBeConcatenated(line) && s.addConcatenated(line):
		case format == record.Text || !isBlank(line):
			s.add(record.Value{Data: line, Format: format}, s.line)
		}
	}
	return nil
}

// cutLine splits the first line off, and drops its LF or CRLF.
func cutLine(lines []byte) (line, rest []byte) {
	end := bytes.IndexByte(lines, '\n')
	if end < 0 {
		end = len(lines)
	} else {
		rest = lines[end+1:]
	}
	if end > 0 && lines[end-1] == '\r' {
		end--
	}
	return lines[:end:end], rest
}

// endsLinesWithCR reports whether head has several lines, but no LF.
func endsLinesWithCR(head []byte) bool {
	return !bytes.Contains(head, []byte("\n")) && bytes.Contains(bytes.TrimRight(head, "\r"), []byte("\r"))
}

func isBlank(line []byte) bool {
	return len(line) == 0 || line[0] <= ' ' && len(bytes.Trim(line, blanks)) == 0
}
