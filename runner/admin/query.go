package admin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/state"
	"github.com/pipectl/pipectl/runner/stats"
)

// These bound the items in a list.
const defaultLimit, highestLimit = 100, 10000

// A query responds with JSON, or with a one-line error message.
type query func(*http.Request) (any, error)

func (q query) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, err := q(r)
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = NewEncoder(w).Encode(answer) // the asker has gone
}

// NewEncoder returns a JSON encoder that does not escape HTML in records.
func NewEncoder(w io.Writer) *json.Encoder {
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	return out
}

// A rejection is an error that is not the server's.
type requestError struct {
	error
	status int
}

func badRequest(format string, args ...any) error {
	return requestError{fmt.Errorf(format, args...), http.StatusBadRequest}
}

func writeError(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	if refused, ok := errors.AsType[requestError](err); ok {
		status = refused.status
	}
	http.Error(w, err.Error(), status)
}

// parseNumber reads a parameter that is from 1 to most.
func parseNumber(r *http.Request, name string, unset, most int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return unset, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, badRequest("%s is a number from 1 to %d", name, most)
	}
	return n, nil
}

// selectComponent returns the one node that suits the query and that name fits. A node's
// whole name is PIPELINE/ROLE/ID; name may omit any of those parts.
func (s *Server) selectComponent(name, what string, suits func(*stats.Pipeline, *stats.Node) bool) (pipeline *stats.Pipeline, node *stats.Node, err error) {
	var all, fitting []string
	for _, p := range s.Pipelines {
		for _, n := range p.Nodes {
			if !suits(p, n) {
				continue
			}
			role := string(n.Role)
			whole := p.Name + "/" + role + "/" + n.ID
			all = append(all, whole)
			switch name {
			case "", whole, p.Name, role, n.ID, p.Name + "/" + role, p.Name + "/" + n.ID, role + "/" + n.ID:
				pipeline, node, fitting = p, n, append(fitting, whole)
			}
		}
	}
	switch {
	case len(fitting) == 1:
		return pipeline, node, nil
	case len(all) == 0:
		return nil, nil, badRequest("this run has no %s", what)
	case len(fitting) == 0:
		return nil, nil, badRequest("no %s is named %q; there are:\n  %s", what, name, strings.Join(all, "\n  "))
	default:
		return nil, nil, badRequest("name one of these:\n  %s", strings.Join(fitting, "\n  "))
	}
}

type stateResponse struct {
	Entries []ShownEntry `json:"entries"`
	Next    string       `json:"next,omitempty"`
}

func (s *Server) state(r *http.Request) (any, error) {
	asked := r.URL.Query()
	p, node, err := s.selectComponent(asked.Get("step"), "step with state", func(_ *stats.Pipeline, n *stats.Node) bool { return n.Stateful })
	if err != nil {
		return nil, err
	}
	query := state.Query{From: asked.Get("from"), To: asked.Get("to"), Prefix: asked.Get("prefix")}
	if asked.Has("key") {
		query.Key = []byte(asked.Get("key"))
	}
	if query.Limit, err = parseNumber(r, "limit", defaultLimit, highestLimit); err != nil {
		return nil, err
	}
	entries, next, err := query.Run(node.Origin.Stateful().NewStateDecoder(), func(key []byte, visit func(stored, state []byte) error) error {
		return p.ScanState(r.Context(), node.Origin, key, visit)
	})
	answer := stateResponse{Entries: []ShownEntry{}, Next: next}
	for _, e := range entries {
		answer.Entries = append(answer.Entries, getForm(r).entry(e))
	}
	return answer, err
}

// TapType is the content type of a tap.
const TapType = "application/x-ndjson"

const defaultRate, highestRate = 10, 1000

// tap streams a line of JSON for each sampled record, until either side ends.
func (s *Server) tap(w http.ResponseWriter, r *http.Request) {
	// Between interceptors, a record may still hold what they are there to hide.
	_, node, err := s.selectComponent(r.URL.Query().Get("step"), "source, step or sink", func(_ *stats.Pipeline, n *stats.Node) bool { return n.Role != pipelines.InterceptorRole })
	if err != nil {
		writeError(w, err)
		return
	}
	rate, err := parseNumber(r, "rate", defaultRate, highestRate)
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", TapType)
	out, flush := NewEncoder(w), http.NewResponseController(w).Flush
	// The asker has the header only once the tap is open. An error means that it has gone.
	_ = node.Tap.Watch(r.Context(), rate, func() { _ = flush() }, func(sampled *record.Record) error {
		if err := out.Encode(getForm(r).record(sampled)); err != nil {
			return err
		}
		return flush()
	})
}
