package httpclient

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// managedHeaders belong to the transport.
var managedHeaders = []string{"Accept-Encoding", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade"}

// A headerTemplate makes each record's request headers.
type headerTemplate struct {
	fixed  http.Header
	filled []schema.Entry[expression.Template]
}

func newHeaderTemplate(at *schema.Node, config *requestConfig) (*headerTemplate, error) {
	t := &headerTemplate{fixed: http.Header{"User-Agent": {"pipectl"}}}
	var errs []error
	if config.Auth != nil {
		authorization, err := config.Auth.header(at.Get("auth"))
		t.fixed.Set("Authorization", authorization)
		errs = append(errs, err)
	}
	seen := map[string]bool{"Authorization": config.Auth != nil}
	for _, entry := range config.Headers {
		entry.Name = http.CanonicalHeaderKey(entry.Name)
		text, literal := entry.Value.Literal()
		switch {
		case !httpguts.ValidHeaderFieldName(entry.Name):
			errs = append(errs, entry.Key.Errorf("this is not a valid name for a header"))
		case slices.Contains(managedHeaders, entry.Name):
			errs = append(errs, entry.Key.Errorf("the header %s is set automatically", entry.Name))
		case seen[entry.Name]:
			errs = append(errs, entry.Key.Errorf("the header %s is set already, here or by auth", entry.Name))
		case !httpguts.ValidHeaderFieldValue(entry.Value.Prefix()):
			errs = append(errs, entry.Key.Errorf("%w", newInvalidHeaderError(entry.Name)))
		case literal:
			t.fixed.Set(entry.Name, text)
		default:
			t.filled = append(t.filled, entry)
		}
		seen[entry.Name] = true
	}
	return t, schema.Join(errs...)
}

func (a *authConfig) header(at *schema.Node) (string, error) {
	switch basic := a.Username != "" || a.Password != ""; {
	case basic == (a.Bearer != ""):
		return "", at.Errorf("auth takes either bearer, or username and password")
	case !httpguts.ValidHeaderFieldValue(string(a.Bearer)):
		return "", at.Get("bearer").Errorf("the token contains a line break or another control character")
	case strings.Contains(a.Username, ":"):
		return "", at.Get("username").Errorf("basic authentication allows no colon in a user name")
	case basic:
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(a.Username+":"+string(a.Password))), nil
	default:
		return "Bearer " + string(a.Bearer), nil
	}
}

func (t *headerTemplate) bind(scope *expression.Scope) func(*record.Record) (http.Header, error) {
	fills := make([]func(*record.Record) ([]byte, error), len(t.filled))
	for i := range t.filled {
		fills[i] = t.filled[i].Value.Bind(scope)
	}
	return func(r *record.Record) (http.Header, error) {
		header := t.fixed.Clone()
		for i, fill := range fills {
			value, err := fill(r)
			if err != nil {
				return nil, err
			}
			if !httpguts.ValidHeaderFieldValue(string(value)) {
				return nil, newInvalidHeaderError(t.filled[i].Name)
			}
			header[t.filled[i].Name] = []string{string(value)}
		}
		return header, nil
	}
}

func newInvalidHeaderError(name string) error {
	return fmt.Errorf("the header %s contains a line break or another control character", name)
}
