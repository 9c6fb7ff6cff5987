package file

import (
	"bytes"
	"errors"
	"io"

	"github.com/pipectl/pipectl/pipelines/record"
)

// mayBeConcatenated reports whether line starts with an object, and has a } before a {.
// It is a cheap test that spares almost all lines a parse.
func mayBeConcatenated(line []byte) bool {
	for len(line) > 0 && line[0] <= ' ' {
		line = line[1:]
	}
	if len(line) == 0 || line[0] != '{' {
		return false
	}
	for {
		line = line[1:]
		next := bytes.IndexByte(line, '{')
		if next < 0 {
			return false
		}
		before := next - 1
		for before > 0 && line[before] <= ' ' {
			before--
		}
		if before >= 0 && line[before] == '}' {
			return true
		}
		line = line[next:]
	}
}

// splitObjects returns the objects with which data starts. Its error is io.EOF if nothing else follows.
func splitObjects(data []byte) (objects [][]byte, err error) {
	decoder := newDecoder(bytes.NewBuffer(data))
	for {
		value, err := decoder.ReadValue()
		if err != nil || value.Kind() != '{' {
			return objects, err
		}
		end := int(decoder.InputOffset())
		objects = append(objects, data[end-len(value):end:end])
	}
}

// isUnbrokenStream reports whether head is the start of a long line of several
// objects, which may be larger than a record.
func isUnbrokenStream(head []byte) bool {
	if len(head) < headSize/2 || bytes.Contains(head, []byte("\n")) || !mayBeConcatenated(head) {
		return false
	}
	objects, _ := splitObjects(head)
	return len(objects) > 0
}

// addConcatenated makes a record of each object, if line contains nothing else.
func (s *scanner) addConcatenated(line []byte) bool {
	objects, err := splitObjects(line)
	if !errors.Is(err, io.EOF) {
		return false
	}
	for i, object := range objects {
		next := item{value: record.Value{Data: object, Format: record.JSON}, number: s.line}
		if len(objects) > 1 {
			next.part = uint64(i + 1)
		}
		s.addItem(next)
	}
	return true
}
