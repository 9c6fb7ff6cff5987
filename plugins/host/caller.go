package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/plugins/protocol"
	"github.com/pipectl/pipectl/schema"
)

// callRecords is the most records, or outcomes, in one call.
const callRecords = 8192

// A caller is one use of a plugin in a pipeline.
type caller struct {
	plugin      *plugin
	handler     *expression.Template
	supervisors []*supervisor
	concurrency int
	intercepts  bool
	// discards is set for a sink.
	discards bool
	// deadLetter keeps the bytes as they are: a record may have failed for them.
	deadLetter bool
}

func (c *caller) getCapabilities() capabilities { return c.supervisors[0].offer }

// checkHandler is called once the plugin has reported its capabilities.
func (c *caller) checkHandler() error {
	name, literal := c.handler.Literal()
	offer := c.getCapabilities()
	isInterceptor := slices.Contains(offer.interceptors, name)
	switch {
	case !literal || slices.Contains(offer.handlers, name) || isInterceptor && c.intercepts:
		return nil
	case isInterceptor:
		return fmt.Errorf("%s: %q of plugin %s belongs under the interceptors of a source or a sink; %s",
			c.handler.Position(), name, c.plugin.name, offer)
	default:
		return fmt.Errorf("%s: plugin %s has no handler %q; %s%s", c.handler.Position(), c.plugin.name, name, offer,
			schema.Suggest(name, slices.Concat(offer.handlers, offer.interceptors)))
	}
}

func (c *caller) Limits() pipelines.CallLimits {
	return pipelines.CallLimits{Concurrency: c.concurrency, Records: callRecords}
}

func (c *caller) Bind(w *pipelines.Worker, number int) pipelines.CallFunc {
	s := &slot{caller: c, supervisor: c.supervisors[number%len(c.supervisors)], choose: c.bindChoice(w)}
	s.request = &protocol.HandleRequest{
		Records: protocol.NewRecords(), Places: protocol.NewPlaces(), Handlers: &protocol.Labels{}, DiscardRecords: c.discards,
	}
	return s.call
}

// bindChoice returns a function that names a record's handler.
func (c *caller) bindChoice(w *pipelines.Worker) func(*record.Record) (string, error) {
	if name, literal := c.handler.Literal(); literal {
		return func(*record.Record) (string, error) { return name, nil }
	}
	fill, known := c.handler.Bind(w.Scope), map[string]string{}
	for _, name := range c.getCapabilities().handlers {
		known[name] = name
	}
	// The name that was not found is the record's content.
	errUnknown := fmt.Errorf("plugin %s has no handler of the name that this record gives; %s", c.plugin.name, c.getCapabilities())
	return func(r *record.Record) (string, error) {
		filled, err := fill(r)
		if err != nil {
			return "", err
		}
		if name, ok := known[string(filled)]; ok {
			return name, nil
		}
		return "", errUnknown
	}
}

// A slot makes one call at a time, and reuses its request.
type slot struct {
	*caller
	supervisor *supervisor
	choose     func(*record.Record) (string, error)
	request    *protocol.HandleRequest
	// sent has an item for each record in the request.
	sent  []sentRecord
	id    []byte
	arena record.Arena
}

type sentRecord struct {
	// index is the record's index in the call.
	index int
	content
}

func (s *slot) call(ctx context.Context, call *pipelines.Call) error {
	defer s.clear()
	if s.fill(call); len(s.sent) == 0 {
		return nil
	}
	response, err := s.exchange(ctx, len(call.Records) == 1)
	if err != nil {
		return err
	}
	if err := response.Check(len(s.sent)); err != nil {
		return newProtocolError(err)
	}
	s.applyResults(call, response)
	return nil
}

func (s *slot) clear() {
	clear(s.sent)
	s.sent = s.sent[:0]
	s.request.Records.Clear()
	s.request.Places.Clear()
	s.request.Handlers.Clear()
}

// fill puts a call's records in the request, and fails those that cannot be sent.
func (s *slot) fill(call *pipelines.Call) {
	s.request.StopAtFailure = call.StopAtFailure
	for i := range call.Records {
		r := &call.Records[i]
		handler, err := s.choose(r)
		c := content{r.Key, r.Value}
		if err == nil && !s.deadLetter {
			c, err = plainContent(r, &s.arena)
		}
		if err == nil {
			err = checkSize(r, c)
		}
		if err != nil {
			if call.Fail(i, err) {
				return
			}
			continue
		}
		s.request.Handlers.Append(len(s.sent), handler)
		appendRecord(s.request.Records, r, c)
		s.id = appendPlace(s.request.Places, r.Position, r.Target, s.id)
		s.sent = append(s.sent, sentRecord{i, c})
	}
}

// exchange sends the request. An unmarked error has the engine split the call,
// or fail the record if it is alone.
func (s *slot) exchange(ctx context.Context, alone bool) (response *protocol.HandleResponse, err error) {
	handle := func(ctx context.Context, service protocol.PluginClient) (err error) {
		response, err = service.Handle(ctx, s.request)
		return err
	}
	// A call that another one's timeout took along does not spend an attempt.
	for err = errBystander; errors.Is(err, errBystander); {
		err = s.supervisor.call(ctx, handle)
	}
	if alone && errors.Is(err, errDied) {
		err = s.supervisor.try(ctx, handle)
	}
	if words, ok := errors.AsType[configRejectedError](err); ok {
		return nil, s.failure(string(words))
	}
	if errors.Is(err, errTimedOut) {
		// A dependency of the handler may be down, and then every record would fail.
		return nil, pipelines.Transient(err)
	}
	return response, err
}

// applyResults sets the results of the records that were tried.
func (s *slot) applyResults(call *pipelines.Call, response *protocol.HandleResponse) {
	returned, messages := newRecordReader(response.Records), response.Errors
	for row, result := range response.Results {
		i, sent := s.sent[row].index, s.sent[row].content
		var err error
		switch {
		case result < 0:
			if err, messages = s.failure(messages[0]), messages[1:]; result == protocol.ResultRetry {
				err = pipelines.Transient(err)
			}
		case result == 1: // the usual case needs no memory of its own
			if err = returned.read(&call.Records[i], &call.Records[i], sent); err == nil {
				call.Pass(i)
			}
		default:
			records := make([]record.Record, result)
			for j := range records {
				err = cmp.Or(err, returned.read(&records[j], &call.Records[i], sent))
			}
			call.Results[i] = pipelines.Result{Tried: true, Records: records}
		}
		if err != nil {
			call.Fail(i, err) // the plugin has stopped where it had to
		}
	}
}

var errRedacted = errors.New("its message may quote the record, and is logged only with --log-level debug")

// failure turns a plugin's message into an error.
func (s *slot) failure(message string) error {
	if !s.intercepts {
		return configRejectedError(message)
	}
	s.supervisor.log.Debug("an interceptor failed", "message", truncateMessage(message))
	return errRedacted
}
