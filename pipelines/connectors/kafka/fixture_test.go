package kafka_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/connectors/file"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/lookup"
	"github.com/pipectl/pipectl/pipelines/steps"
	"github.com/pipectl/pipectl/pipelines/steps/aggregate"
	"github.com/pipectl/pipectl/runner"
	"github.com/pipectl/pipectl/runner/testutil"
)

func requireContains(t *testing.T, actual any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(actual), part) {
			t.Fatalf("expected %q in: %v", part, actual)
		}
	}
}

func startFakeBroker(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	testutil.RequireNoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// getDefaultBroker returns PIPECTL_TEST_BROKERS, or else starts a fake broker.
func getDefaultBroker(t *testing.T) string {
	if address := os.Getenv("PIPECTL_TEST_BROKERS"); address != "" {
		return address
	}
	return startFakeBroker(t).ListenAddrs()[0]
}

var catalog = pipelines.NewCatalog(kafka.Section, kafka.Source, kafka.Sink, lookup.Step, config.StreamSource,
	file.Stdin, file.Stdout, file.Source, steps.Set, steps.Map, aggregate.Step)

// A fixture runs pipelines in this process, on a broker of the test's choice. They share a state directory.
type fixture struct {
	*testutil.Kafka
	directory string
	log       testutil.Buffer
}

func newFixture(t *testing.T, address string) *fixture {
	name := "test-" + strings.ToLower(rand.Text()[:10])
	f := &fixture{directory: t.TempDir(), Kafka: &testutil.Kafka{
		T: t, Brokers: address, Group: name, InputTopic: name + "-in", OutputTopic: name + "-out", DeadLetterTopic: name + "-dead",
	}}
	f.Admin = kadm.NewClient(f.NewClient())
	for _, topic := range []string{f.InputTopic, f.OutputTopic, f.DeadLetterTopic} {
		f.createTopic(topic)
	}
	return f
}

// createTopic retries, since under ZooKeeper the deletion of an earlier topic may be incomplete.
func (f *fixture) createTopic(topic string) {
	f.Helper()
	testutil.WaitUntil(f.T, topic+" is created", func() bool {
		_, err := f.Admin.CreateTopic(f.Context(), 1, -1, nil, topic)
		return err == nil
	})
	f.GetEndOffsets(topic)
}

// produce uses a new client, which has no metadata of a deleted topic.
func (f *fixture) produce(topic string, records ...*kgo.Record) {
	f.Helper()
	client := f.NewClient(kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(0))
	defer client.Close()
	testutil.RequireNoError(f.T, client.ProduceSync(f.Context(), records...).FirstErr())
}

func (f *fixture) produceValues(values ...string) {
	f.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, kgo.StringRecord(value))
	}
	f.produce(f.InputTopic, records...)
}

func (f *fixture) requireValues(topic string, expected ...string) {
	f.Helper()
	var actual []string
	for _, r := range f.ReadRecords(topic) {
		actual = append(actual, string(r.Value))
	}
	if !slices.Equal(actual, expected) {
		f.Fatalf("%s: expected %.80q, got %.80q\n%s", topic, expected, actual, &f.log)
	}
}

// loadPipeline adds the name and the cluster, and replaces IN, OUT and DEAD with the topics.
func (f *fixture) loadPipeline(yaml string) []*pipelines.Pipeline {
	f.Helper()
	yaml = strings.NewReplacer("IN", f.InputTopic, "OUT", f.OutputTopic, "DEAD", f.DeadLetterTopic).Replace(yaml)
	path := filepath.Join(f.directory, "p.yaml")
	testutil.RequireNoError(f.T, os.WriteFile(path, fmt.Appendf(nil, "name: %s\nkafka: {brokers: '%s'}\ncommit_interval: 20ms\n%s", f.Group, f.Brokers, yaml), 0o600))
	loaded, err := config.Loader{Catalog: catalog}.Load(path)
	testutil.RequireNoError(f.T, err)
	return loaded
}

func (f *fixture) newLogger() *slog.Logger { return slog.New(slog.NewTextHandler(&f.log, nil)) }

func (f *fixture) runOnce(yaml string) error {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), testutil.Timeout)
	defer cancel()
	return runner.Run(ctx, f.loadPipeline(yaml), runner.Options{Once: true, Log: f.newLogger()})
}

// A runningPipeline ends with its test.
type runningPipeline struct {
	stdin *io.PipeWriter
	done  chan struct{}
	// err is set before done is closed.
	err error
}

func (f *fixture) startPipeline(yaml string) *runningPipeline {
	f.Helper()
	stdin, stdinWriter := io.Pipe()
	p, loaded := &runningPipeline{stdin: stdinWriter, done: make(chan struct{})}, f.loadPipeline(yaml)
	go func() {
		defer close(p.done)
		defer stdin.Close()
		p.err = runner.Run(f.Context(), loaded, runner.Options{Log: f.newLogger(), Stdin: stdin})
	}()
	f.Cleanup(func() {
		stdinWriter.Close()
		<-p.done
	})
	return p
}

func (p *runningPipeline) hasEnded() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// waitForRecords waits until the output and the dead letters have count records between them.
func (f *fixture) waitForRecords(p *runningPipeline, count int) {
	f.Helper()
	testutil.WaitUntil(f.T, fmt.Sprintf("%d records are written", count), func() bool {
		if p.hasEnded() {
			f.Fatalf("the pipeline ended: %v\n%s", p.err, &f.log)
		}
		return len(f.ReadRecords(f.OutputTopic))+len(f.ReadRecords(f.DeadLetterTopic)) >= count
	})
}
