package plugins

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/status"

	"github.com/pipectl/pipectl/plugins/protocol"
)

func obey(_ context.Context, r *Record) ([]*Record, error) {
	switch string(r.Value) {
	case "fail":
		return nil, errors.New("not \xff text")
	case "retry":
		return nil, Retry(errors.New("later"))
	case "panic":
		r.Headers[0].Name = "out of range"
	case "nil":
		return []*Record{r, nil}, nil
	case "new":
		return []*Record{{}, {}}, nil
	}
	return []*Record{r}, nil
}

var testPlugin = Plugin{
	Handlers: map[string]Handler{"each": obey},
	BatchHandlers: map[string]BatchHandler{
		"results": func(ctx context.Context, records []*Record) (results []Result, err error) {
			for _, r := range records {
				out, err := obey(ctx, r)
				results = append(results, Result{out, err})
			}
			return results, nil
		},
		"whole": func(ctx context.Context, records []*Record) ([]Result, error) {
			_, err := obey(ctx, records[len(records)-1])
			return nil, err
		},
		"short": func(context.Context, []*Record) ([]Result, error) { return []Result{}, nil },
	},
}

// requestOf takes records as "handler:value", with spaces between them.
func requestOf(records string) *protocol.HandleRequest {
	request := &protocol.HandleRequest{Records: protocol.NewRecords(), Places: protocol.NewPlaces(), Handlers: &protocol.Labels{}}
	for i, item := range strings.Fields(records) {
		handler, value, _ := strings.Cut(item, ":")
		request.Handlers.Append(i, handler)
		request.Records.Append(nil, []byte(value), Text, Text, int64(1000+i))
		request.Places.Append("", -1, int64(i), nil, "")
	}
	return request
}

func TestHandleStopsWhereItMust(t *testing.T) {
	for _, c := range []struct {
		records       string
		stop, discard bool
		expected      string
	}{
		{records: "each:a each:fail each:panic each:nil each:new", expected: "[1 -1 -1 -1 2]"},
		{records: "each:a each:fail each:b", stop: true, expected: "[1 -1]"},
		{records: "each:a each:retry each:b whole:c", expected: "[1 -2]"},
		{records: "each:new whole:a", discard: true, expected: "[0 0]"},
		{records: "results:fail results:a results:retry results:b", expected: "[-1 1 -2]"},
		{records: "results:fail results:a", stop: true, expected: "[-1]"},
		{records: "whole:a whole:retry each:b", expected: "[-2 -2]"},
		{records: "whole:a whole:panic", expected: "Aborted"},
		{records: "each:a whole:b whole:fail each:c", expected: "[1]"},
		{records: "whole:fail each:a short:b", expected: "[-1 1 -1]"},
	} {
		request := requestOf(c.records)
		request.StopAtFailure, request.DiscardRecords = c.stop, c.discard
		response, err := (&server{plugin: testPlugin}).Handle(t.Context(), request)
		got := status.Code(err).String()
		if err == nil {
			got = fmt.Sprint(response.Results)
			err = response.Check(request.Records.Len())
			if _, unsent := (recyclingCodec{}).Marshal(response); err != nil || unsent != nil {
				t.Errorf("%s: the response is malformed: %v", c.records, errors.Join(err, unsent))
			}
		}
		if got != c.expected {
			t.Errorf("%s gives %s, expected %s", c.records, got, c.expected)
		}
	}
}

func TestNewRecordsTakeTheTimestampOfTheirOwnInput(t *testing.T) {
	response, err := (&server{plugin: testPlugin}).Handle(t.Context(), requestOf("each:fail each:new each:a"))
	if got := fmt.Sprint(response.GetRecords().GetTimestamps()); err != nil || got != "[1001 1001 1002]" {
		t.Fatalf("the timestamps are %s (%v)", got, err)
	}
}

func TestPanicNamesItsLine(t *testing.T) {
	_, err := callHandler(t.Context(), obey, &Record{Value: []byte("panic")})
	if !strings.HasPrefix(formatMessage(err), "panic at handle_test.go:") {
		t.Fatal(err)
	}
}

func TestLateCallTriesOnlyItsFirstRecord(t *testing.T) {
	request := requestOf("each:a each:b")
	c := &call{records: readRecords(request), responseBuilder: newResponseBuilder(request)}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	defer c.watch(ctx)()
	for ticks := time.Tick(time.Millisecond); !c.late.Load(); {
		<-ticks
	}
	if c.runEach(ctx, obey, c.records); c.countAttempted() != 1 {
		t.Fatalf("it tried %d records", c.countAttempted())
	}
}

func TestConfigureRejectsADuplicateName(t *testing.T) {
	s := &server{connected: func() {}, plugin: Plugin{Handlers: map[string]Handler{"a": obey}, Interceptors: map[string]Interceptor{"a": {}}}}
	response, _ := s.Configure(t.Context(), &protocol.ConfigureRequest{Config: []byte("{}")})
	if !strings.Contains(response.Error, `two handlers or interceptors named "a"`) {
		t.Fatalf("got %v", response)
	}
}

// A new plugin carries a copy of these two packages, and nothing else of the project.
func TestSDKImportsNoEnginePackage(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{with .Module}}{{if .Main}}{{$.Name}}{{end}}{{end}}", ".").Output()
	if got := strings.Join(strings.Fields(string(out)), " "); err != nil || got != "protocol plugins" {
		t.Fatalf("the SDK is made of %q (%v)", got, err)
	}
}
