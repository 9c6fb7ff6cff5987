package registry_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/format/registry"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("got the error %v, expected one with %q", err, expected)
	}
}

// A fixture is a mock registry and the formats of one pipeline.
type fixture struct {
	t        *testing.T
	mock     *srfake.Registry
	registry *registry.Registry
	pipeline *pipelines.Pipeline
	// startedCount is the number of the pipeline's services that have started.
	startedCount int
}

// newFixture configures precedingURLs before the mock's own.
func newFixture(t *testing.T, precedingURLs ...string) *fixture {
	f := &fixture{t: t, mock: srfake.New(), pipeline: &pipelines.Pipeline{Dir: t.TempDir()}}
	t.Cleanup(f.mock.Close)
	var config registry.Config
	builder := f.decodeConfig("url: ['"+strings.Join(append(precedingURLs, f.mock.URL()), "', '")+"']", &config)
	var err error
	f.registry, err = registry.New(builder, &config, func(*http.Request) error { return nil })
	requireNoError(t, err)
	requireNoError(t, f.startServices())
	return f
}

func startStatusServer(t *testing.T, status int) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
	t.Cleanup(server.Close)
	return server.URL
}

func (f *fixture) decodeConfig(yaml string, config any) *pipelines.Builder {
	nodes, err := schema.Parse("p.yaml", []byte(yaml), os.LookupEnv)
	requireNoError(f.t, err)
	requireNoError(f.t, schema.Decode(nodes[0], config, nil))
	return &pipelines.Builder{Pipeline: f.pipeline, Node: nodes[0]}
}

// failOnRetry turns the warning before a retry into a test failure, so that no test retries without end.
type failOnRetry struct{ t *testing.T }

func (w failOnRetry) Write(line []byte) (int, error) {
	w.t.Fatalf("unexpected retry: %s", line)
	return len(line), nil
}

func (f *fixture) startServices() error {
	for _, service := range f.pipeline.Services[f.startedCount:] {
		f.startedCount++
		if err := service.Start(f.t.Context(), &pipelines.Env{Log: slog.New(slog.NewTextHandler(failOnRetry{f.t}, nil))}); err != nil {
			return err
		}
	}
	return nil
}

func (f *fixture) writeFile(name, text string) {
	requireNoError(f.t, os.WriteFile(filepath.Join(f.pipeline.Dir, name), []byte(text), 0o600))
}

func (f *fixture) seedAvro(subject string, version, id int, text string, references ...sr.SchemaReference) {
	f.mock.SeedSchema(subject, version, id, sr.Schema{Schema: text, References: references})
}

func (f *fixture) seedProtobuf(subject string, id int, text string) {
	f.mock.SeedSchema(subject, 1, id, sr.Schema{Type: sr.TypeProtobuf, Schema: text})
}

// newSource returns what turns the bytes of a topic into a value.
func (f *fixture) newSource(yaml string) func(topic, data string) record.Value {
	var config struct {
		Format registry.Format `yaml:"format" doc:"The format."`
		Schema registry.Schema `yaml:"schema" doc:"The schema."`
	}
	builder := f.decodeConfig(yaml, &config)
	requireNoError(f.t, f.registry.Read(builder, registry.Value, &config.Format, &config.Schema))
	return func(topic, data string) record.Value {
		return record.Value{Data: []byte(data), Format: config.Format.Record().ForTopic(topic)}
	}
}

// A sink writes the topic "out".
type sink struct {
	t      *testing.T
	encode registry.Encode
}

func (f *fixture) startSink(yaml string) (sink, error) {
	var config struct {
		Format registry.Format     `yaml:"format" doc:"The format."`
		Schema registry.SinkSchema `yaml:"schema" doc:"The schema."`
	}
	builder := f.decodeConfig(yaml, &config)
	requireNoError(f.t, f.registry.Write(builder, registry.Value, &config.Format, &config.Schema, "out"))
	return sink{f.t, config.Format.Encoder(new(record.Arena))}, f.startServices()
}

func (f *fixture) newSink(yaml string) sink {
	s, err := f.startSink(yaml)
	requireNoError(f.t, err)
	return s
}

func (s sink) expectBytes(v record.Value, expected string) {
	s.t.Helper()
	if actual, err := s.encode("out", v); err != nil || string(actual) != expected {
		s.t.Errorf("%q is written as %q with the error %v, expected %q", v.Data, actual, err, expected)
	}
}

func (f *fixture) expectPlain(v record.Value, expected string) {
	f.t.Helper()
	if actual, err := v.Plain(new(record.Arena)); err != nil || string(actual.Data) != expected {
		f.t.Errorf("%q is read as %s with the error %v, expected %s", v.Data, actual.Data, err, expected)
	}
}

func newJSON(text string) record.Value { return record.Value{Data: []byte(text), Format: record.JSON} }

// addHeader returns payload after Confluent's header.
func addHeader(id byte, payload string) string { return string([]byte{0, 0, 0, 0, id}) + payload }

func buildRecord(name, fields string) string {
	return `{"type":"record","name":"` + name + `","fields":[` + fields + `]}`
}
