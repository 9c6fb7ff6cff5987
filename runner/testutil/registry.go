package testutil

import (
	"encoding/binary"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// A Registry adds a Schema Registry to a Kafka fixture.
type Registry struct {
	*Kafka
	Fake   *srfake.Registry
	Server *httptest.Server
	// Options is the content of schema_registry.
	Options string
	// SchemaDir, if set, contains schema files that WritePipeline copies beside the pipeline.
	SchemaDir string
	// While FailureStatus is set, requests are responded to with that status.
	FailureStatus               atomic.Int32
	RequestCount, RejectedCount atomic.Int32
}

func NewRegistry(t *testing.T, opts ...srfake.Option) *Registry {
	t.Helper()
	k := &Registry{Kafka: NewKafka(t, 1), Fake: srfake.NewRegistry(opts...)}
	k.Server = httptest.NewServer(k)
	t.Cleanup(k.Server.Close)
	k.Options = "url: '" + k.Server.URL + "'"
	return k
}

func (k *Registry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	k.RequestCount.Add(1)
	if status := k.FailureStatus.Load(); status != 0 {
		k.RejectedCount.Add(1)
		w.WriteHeader(int(status))
		return
	}
	k.Fake.Handler().ServeHTTP(w, r)
}

// WritePipeline is Kafka.WritePipeline with a schema_registry section, unless Options is empty.
func (k *Registry) WritePipeline(yaml string) string {
	path, text := k.Kafka.WritePipeline(yaml), k.ExpandPipeline(yaml)
	if k.Options != "" {
		text = strings.Replace(text, "kafka: {", "kafka: {schema_registry: {"+k.Options+"}, ", 1)
	}
	RequireNoError(k.T, os.WriteFile(path, []byte(text), 0o666))
	if k.SchemaDir != "" {
		RequireNoError(k.T, os.CopyFS(filepath.Dir(path), os.DirFS(k.SchemaDir)))
	}
	return path
}

// RegisterAvro adds an Avro schema to the subjects of topics, and returns a function that encodes its records.
func (k *Registry) RegisterAvro(schema string, topics ...string) func(value any) string {
	var id int
	for _, topic := range topics {
		var err error
		id, _, err = k.Fake.RegisterSchema(topic+"-value", sr.Schema{Schema: schema})
		RequireNoError(k.T, err)
	}
	return func(value any) string {
		data, err := avro.MustParse(schema).AppendEncode(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), value)
		RequireNoError(k.T, err)
		return string(data)
	}
}

func (k *Registry) ExpectDeadLetters(causes ...string) {
	k.Helper()
	deadLetters := k.ReadRecords(k.DeadLetterTopic)
	if len(deadLetters) != len(causes) {
		k.Fatalf("there are %d dead letters, expected %q", len(deadLetters), causes)
	}
	for i, cause := range causes {
		ExpectContains(k.T, GetHeader(deadLetters[i], "pipectl-error"), cause)
	}
}
