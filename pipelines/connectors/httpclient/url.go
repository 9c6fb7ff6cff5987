package httpclient

import (
	"bytes"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// maxURLLength is far above what servers take.
const maxURLLength = 64 << 10

// A urlPart is the component of a URL that contains an interpolated value.
type urlPart int

const (
	atStart urlPart = iota
	inHost
	inPath
	inQuery // or in the fragment
)

// getNextPart returns the component that the text after start belongs to.
func getNextPart(start []byte) urlPart {
	_, rest, _ := bytes.Cut(start, []byte("://"))
	switch {
	case len(start) == 0:
		return atStart
	case bytes.ContainsAny(start, "?#"):
		return inQuery
	case bytes.ContainsRune(rest, '/'):
		return inPath
	default:
		return inHost
	}
}

// A urlTemplate makes each record's URL.
type urlTemplate struct {
	*expression.Template
	// fixed has the scheme and host of all its URLs. It is nil if records choose those.
	fixed *url.URL
}

// newURLTemplate returns nil with an error.
func newURLTemplate(at *schema.Node, template *expression.Template) (*urlTemplate, error) {
	t, prefix := &urlTemplate{Template: template}, template.Prefix()
	var err error
	if _, literal := template.Literal(); literal || getNextPart([]byte(prefix)) >= inPath {
		t.fixed, err = parseURL(prefix)
	} else if prefix != "" && !webScheme.MatchString(prefix) {
		err = errScheme
	}
	if err != nil {
		return nil, at.Errorf("%w", err)
	}
	return t, nil
}

var (
	webScheme = regexp.MustCompile(`^(?i)https?://`)
	hostText  = regexp.MustCompile(`^[\w.:\[\]-]*$`)

	errScheme = errors.New("the URL must start with http:// or https://")
	errClimbs = errors.New("a value interpolated in the URL would change its path: it cannot be empty, or put . or .. between slashes")
)

// parseURL leaves the URL out of its errors.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case len(text) > maxURLLength:
		return nil, errors.New("the URL is longer than 64KiB")
	case !webScheme.MatchString(text):
		return nil, errScheme
	case err != nil:
		return nil, errors.New("the URL is not valid: look for a bad port or % escape, a control character, or a password that needs escaping")
	case u.Hostname() == "":
		return nil, errors.New("the URL has no host")
	}
	if _, ok := getPort(u); !ok {
		return nil, errors.New("the URL's port must be from 1 to 65535")
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u, nil
}

func (t *urlTemplate) bind(scope *expression.Scope) func(*record.Record) (*url.URL, error) {
	var insertedInPath bool
	fill := t.BindEscaped(scope, func(dst, inserted []byte) ([]byte, error) {
		part := getNextPart(dst)
		insertedInPath = insertedInPath || part == inPath
		return part.appendEscaped(dst, inserted)
	})
	return func(r *record.Record) (*url.URL, error) {
		insertedInPath = false
		text, err := fill(r)
		if err != nil {
			return nil, err
		}
		u, err := parseURL(string(text))
		if err == nil && insertedInPath && hasPathTraversal(u.Path) {
			return nil, errClimbs
		}
		return u, err
	}
}

func (p urlPart) appendEscaped(dst, inserted []byte) ([]byte, error) {
	switch {
	case p == inHost && !hostText.Match(inserted):
		return nil, errors.New("a value interpolated in the URL's host can contain only a name, an address or a port")
	case p == atStart, p == inHost:
		return append(dst, inserted...), nil
	case p == inPath && len(inserted) == 0 && dst[len(dst)-1] == '/':
		return nil, errClimbs
	}
	// This leaves only what has no meaning in any part.
	return append(dst, strings.ReplaceAll(url.QueryEscape(string(inserted)), "+", "%20")...), nil
}

// hasPathTraversal looks at a decoded path, as do the servers that decode before they
// resolve dots. Some also take \ for /, or ignore what follows ; in a segment.
func hasPathTraversal(path string) bool {
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if name, _, _ := strings.Cut(segment, ";"); name == "." || name == ".." {
			return true
		}
	}
	return false
}
