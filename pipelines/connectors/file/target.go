package file

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"unicode"
	"unicode/utf8"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// maxNameLength is the longest name that common file systems take.
const maxNameLength = 255

// bindTarget returns one worker's function that sets a record's Target from the template. A path that the record
// makes invalid must fail here, as a record error; in Write it would stop the pipeline. check may be nil.
func bindTarget(path *expression.Template, scope *expression.Scope, check func(target string) error) pipelines.Apply {
	fill := path.BindEscaped(scope, appendNamePart)
	// Neighbours mostly go to one file, and then share its string.
	var last string
	return func(r *record.Record) error {
		target, err := fill(r)
		if err != nil {
			return err
		}
		if string(target) != last {
			for name := range bytes.FieldsFuncSeq(target, isSeparator) {
				if len(name) > maxNameLength {
					return fmt.Errorf("the path would contain a name of more than %d bytes", maxNameLength)
				}
			}
			next := string(target)
			if check != nil {
				if err := check(next); err != nil {
					return err
				}
			}
			last = next
		}
		r.Target = last
		return nil
	}
}

// appendNamePart keeps what a template inserts within one name of the path.
func appendNamePart(dst, part []byte) ([]byte, error) {
	switch {
	case len(part) == 0:
		return nil, errors.New("the value interpolated in the path is empty")
	case bytes.ContainsFunc(part, isSeparator), string(part) == ".", !filepath.IsLocal(string(part)):
		return nil, errors.New(`the value interpolated in the path would change its directory: it cannot contain / or \, or be . or .. alone`)
	case bytes.ContainsFunc(part, unicode.IsControl), !utf8.Valid(part):
		return nil, errors.New("the value interpolated in the path contains a control character, or is not UTF-8")
	}
	return append(dst, part...), nil
}

func isSeparator(r rune) bool { return r == '/' || r == '\\' }
