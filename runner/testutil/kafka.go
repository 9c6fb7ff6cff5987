package testutil

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/broker"
)

// A Kafka is one test's topics and group, in the cluster that
// PIPECTL_TEST_BROKERS names, or else in an in-memory broker.
type Kafka struct {
	*testing.T
	Brokers string
	Client  *kgo.Client
	Admin   *kadm.Client
	// Group is the name of both the pipeline and its consumer group.
	Group, InputTopic, OutputTopic, DeadLetterTopic string
}

func NewKafka(t *testing.T, partitions int32) *Kafka {
	t.Helper()
	t.Parallel()
	k := &Kafka{T: t, Brokers: os.Getenv("PIPECTL_TEST_BROKERS"), Group: "test-" + strings.ToLower(rand.Text()[:10])}
	if k.Brokers == "" {
		b, err := broker.Start("127.0.0.1:0")
		RequireNoError(t, err)
		t.Cleanup(func() { RequireNoError(t, b.Close()) })
		k.Brokers = b.Addr()
	}
	k.Client = k.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(8<<20), kgo.ProducerLinger(0))
	k.Admin = kadm.NewClient(k.Client)
	k.InputTopic, k.OutputTopic, k.DeadLetterTopic = k.Group+"-in", k.Group+"-out", k.Group+"-dead"
	k.CreateTopic(k.InputTopic, partitions, map[string]*string{"max.message.bytes": new("8388608")})
	k.CreateTopic(k.OutputTopic, partitions, nil)
	k.CreateTopic(k.DeadLetterTopic, 1, nil)
	return k
}

func (k *Kafka) NewClient(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(strings.Split(k.Brokers, ",")...), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }), kgo.RequestRetries(600))...)
	RequireNoError(k.T, err)
	k.Cleanup(client.Close)
	return client
}

func (k *Kafka) CreateTopic(topic string, partitions int32, configs map[string]*string) {
	k.Helper()
	_, err := k.Admin.CreateTopic(k.Context(), partitions, -1, configs, topic)
	RequireNoError(k.T, err)
	k.GetEndOffsets(topic)
}

// ExpandPipeline prepends the name and the brokers to yaml, and replaces IN, OUT and DEAD with the topics.
func (k *Kafka) ExpandPipeline(yaml string) string {
	head := "name: " + k.Group + "\nkafka: {brokers: '" + k.Brokers + "'}"
	return head + strings.NewReplacer("IN", k.InputTopic, "OUT", k.OutputTopic, "DEAD", k.DeadLetterTopic).Replace(yaml)
}

// WritePipeline writes a pipeline to a new directory, so it has its own state directory.
func (k *Kafka) WritePipeline(yaml string) string {
	path := filepath.Join(k.TempDir(), "p.yaml")
	RequireNoError(k.T, os.WriteFile(path, []byte(k.ExpandPipeline(yaml)), 0o666))
	return path
}

// RunOnce runs a file until it has caught up, and returns its log.
func (k *Kafka) RunOnce(path string, status int) string {
	k.Helper()
	p := Start(k.T, "run", path, "--once")
	return k.WaitForExit(p, status)
}

func (k *Kafka) WaitForExit(p *Process, expected int) string {
	k.Helper()
	timer := time.AfterFunc(Timeout, func() { _ = p.Process.Kill() })
	defer timer.Stop()
	status, err := GetExitStatus(p.Wait())
	RequireNoError(k.T, err)
	if status != expected {
		k.Fatalf("the exit status is %d, expected %d:\n%s", status, expected, &p.Log)
	}
	return p.Log.String()
}

func (k *Kafka) Produce(records ...*kgo.Record) {
	k.Helper()
	for _, r := range records {
		if r.Topic == "" {
			r.Topic = k.InputTopic
		}
	}
	RequireNoError(k.T, k.Client.ProduceSync(k.Context(), records...).FirstErr())
}

// ProduceValues writes to partition 0 of the input.
func (k *Kafka) ProduceValues(values ...string) {
	k.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Value: []byte(value)})
	}
	k.Produce(records...)
}

func (k *Kafka) GetEndOffsets(topic string) map[int32]int64 {
	k.Helper()
	ends := map[int32]int64{}
	WaitUntil(k.T, topic+" has leaders", func() bool {
		listed, err := k.Admin.ListEndOffsets(k.Context(), topic)
		listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
		delete(ends, -1)
		return err == nil && listed.Error() == nil && len(ends) > 0
	})
	return ends
}

// ReadRecords returns the committed records of a topic, by partition and offset. It
// waits for the transactions that are open now.
func (k *Kafka) ReadRecords(topic string) []*kgo.Record {
	k.Helper()
	ends := k.GetEndOffsets(topic)
	starts, err := k.Admin.ListStartOffsets(k.Context(), topic)
	RequireNoError(k.T, err)
	maps.DeleteFunc(ends, func(partition int32, end int64) bool { return end <= max(starts[topic][partition].Offset, 0) })
	client := k.NewClient(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	ctx, cancel := context.WithTimeout(k.Context(), Timeout)
	defer cancel()
	var records []*kgo.Record
	for len(ends) > 0 {
		fetches := client.PollFetches(ctx)
		RequireNoError(k.T, fetches.Err())
		for r := range fetches.RecordsAll() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= ends[r.Partition] {
				delete(ends, r.Partition)
			}
		}
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return int(a.Partition - b.Partition) })
	return records
}

func (k *Kafka) ReadValues(topic string) []string {
	k.Helper()
	var values []string
	for _, r := range k.ReadRecords(topic) {
		values = append(values, string(r.Value))
	}
	return values
}

// ReadLatest returns the last value of each key in the output.
func (k *Kafka) ReadLatest() map[string]string {
	k.Helper()
	latest := map[string]string{}
	for _, r := range k.ReadRecords(k.OutputTopic) {
		latest[string(r.Key)] = string(r.Value)
	}
	return latest
}

// SumCommittedOffsets returns the sum of the group's offsets in the input.
func (k *Kafka) SumCommittedOffsets() (sum int64) {
	k.Helper()
	WaitUntil(k.T, "the offsets can be fetched", func() bool {
		offsets, err := k.Admin.FetchOffsets(k.Context(), k.Group)
		sum = 0
		for _, o := range offsets[k.InputTopic] {
			sum += max(o.At, 0)
		}
		return err == nil || errors.Is(err, kerr.GroupIDNotFound)
	})
	return sum
}

// GetMembers returns the group's members if it is stable and each has a partition, or else nil.
func (k *Kafka) GetMembers() []kadm.DescribedGroupMember {
	groups, err := k.Admin.DescribeGroups(k.Context(), k.Group)
	group := groups[k.Group]
	idle := func(m kadm.DescribedGroupMember) bool {
		assigned, ok := m.Assigned.AsConsumer()
		return !ok || len(assigned.Topics) == 0
	}
	if err != nil || group.State != "Stable" || slices.ContainsFunc(group.Members, idle) {
		return nil
	}
	return group.Members
}

func (k *Kafka) WaitForMembers(n int) {
	k.Helper()
	WaitUntil(k.T, "the group is stable", func() bool { return len(k.GetMembers()) == n })
}

func (k *Kafka) WaitForCommitted(n int) {
	k.Helper()
	WaitUntil(k.T, "the input is committed", func() bool { return k.SumCommittedOffsets() >= int64(n) })
}

func (k *Kafka) ExpectValues(topic string, expected ...string) {
	k.Helper()
	if got := k.ReadValues(topic); !slices.Equal(got, expected) {
		k.Fatalf("%s contains %.300q, expected %.300q", topic, got, expected)
	}
}

func (k *Kafka) ExpectLatest(expected map[string]string) {
	k.Helper()
	got := k.ReadLatest()
	for key, value := range expected {
		if got[key] != value {
			k.Fatalf("the last value of %q is %q, expected %q", key, got[key], value)
		}
	}
	if len(got) != len(expected) {
		k.Fatalf("the output has %d keys, expected %d", len(got), len(expected))
	}
}

func (k *Kafka) ExpectCommitted(expected int64) {
	k.Helper()
	if got := k.SumCommittedOffsets(); got != expected {
		k.Fatalf("the committed offset is %d, expected %d", got, expected)
	}
}

func GetHeader(r *kgo.Record, name string) string {
	for _, h := range r.Headers {
		if h.Key == name {
			return string(h.Value)
		}
	}
	return ""
}
