package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/backend"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/schema"
)

// Sink declares the kafka sink.
var Sink = pipelines.DefineSink(pipelines.Doc{
	Name: "kafka",
	Text: "Writes records to a topic, with their keys, headers and timestamps. " +
		"Keys are partitioned as the Java client does it. The producer is idempotent and waits for all replicas; " +
		"records from a Kafka source on the same cluster are written in its transaction.\n\n" +
		"A record that is larger, before compression, than the topic's `max.message.bytes` or than 32MiB is a record error. " +
		"So is one whose timestamp the topic would reject: since Kafka 4, by default, more than an hour ahead. " +
		"The topic's partition count and configs are read again before a record is rejected.",
	Example: `kafka:
  topic: orders.{{ value.country }}`,
}, newSink)

type sinkConfig struct {
	Topic expression.Template `yaml:"topic" required:"true" doc:"The topic."`
	writeFormats
	Partition     *expression.Expr `yaml:"partition" doc:"The partition's number. Unset or nil, the key picks it."`
	Linger        time.Duration    `yaml:"linger" default:"10ms" max:"1m" doc:"How long a batch waits for more records. A commit ends the wait. The sinks of one transaction use the shortest."`
	BatchSize     schema.Size      `yaml:"batch_size" min:"1KiB" max:"32MiB" doc:"The most bytes in a batch, and so in a record. Defaults to the topic's limit, or to Kafka's default if the user may not read that."`
	MaxRecordSize schema.Size      `yaml:"max_record_size" min:"1" max:"32MiB" doc:"The most bytes of key, value and headers in a record. batch_size grows to hold one."`
	clusterChoice
}

type sink struct {
	sinkConfig
	cluster *Cluster
	// sources are the pipeline's, on any cluster.
	sources    []*source
	deadLetter bool
}

func newSink(b *pipelines.Builder, config *sinkConfig) (pipelines.Sink, error) {
	topic, literal := config.Topic.Literal()
	if literal && !client.IsValidTopic(topic) {
		return nil, b.Node.Get("topic").Errorf("%s", client.TopicNameRule)
	}
	c, err := config.resolveCluster(b)
	if err != nil {
		return nil, err
	}
	if err := config.bind(b, c); err != nil {
		return nil, err
	}
	s := &sink{sinkConfig: *config, cluster: c, sources: listSources(b.Pipeline), deadLetter: b.DeadLetter}
	if err := s.checkLoop(topic); literal && err != nil {
		return nil, b.Node.Get("topic").Errorf("%w", err)
	}
	c.sinks = append(c.sinks, s)
	c.addUpstreamWriter(b.Pipeline, topic)
	return s, nil
}

func (s *sink) Start(ctx context.Context, _ *pipelines.Env) error {
	if topic, literal := s.Topic.Literal(); literal {
		// Only now is it known whether two handles lead to one cluster.
		err := s.checkLoop(topic)
		if err == nil {
			_, err = s.lookUpTopic(ctx, topic)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.Topic.Position(), err)
		}
	}
	return nil
}

func (s *sink) lookUpTopic(ctx context.Context, topic string) (*client.TopicInfo, error) {
	return s.cluster.Topics.GetAuthorized(ctx, topic, client.NewDefaultSpec(s.cluster.CreateTopics), kmsg.ACLOperationWrite)
}

func (*sink) Stop(context.Context, pipelines.StopReason) error { return nil }

// ExplainOutsideTransaction implements [pipelines.TransactionalSink].
func (s *sink) ExplainOutsideTransaction(task *pipelines.Task) string {
	b, ok := task.Backend.(*backend.Backend)
	switch {
	case ok && b.GetCluster() == s.cluster.Cluster:
		return ""
	case ok:
		return "the sink is on another cluster than the source"
	case slices.ContainsFunc(s.sources, func(from *source) bool { return len(from.cluster.findSources(task)) > 0 }):
		return "the sources that share state are not all on one Kafka cluster"
	default:
		return "the source is not Kafka"
	}
}

// checkLoop rejects a topic from which the sink's records would be read again indefinitely.
// Writing to one that a source lists by name is taken to be intended.
func (s *sink) checkLoop(topic string) error {
	for _, from := range s.sources {
		switch {
		case !from.cluster.IsSameAs(s.cluster.Cluster):
		case from.subscription.IncludesByPattern(topic):
			return fmt.Errorf("topic %s matches the pattern at %s, so its records would loop forever; narrow that, or set exclude beside it", topic, from.subscription.Position)
		case s.deadLetter && from.subscription.Includes(topic):
			return fmt.Errorf("the pipeline reads topic %s, so a failed record would loop forever", topic)
		}
	}
	return nil
}

func (s *sink) Open(ctx context.Context, _ *pipelines.Env, from pipelines.Reader) (pipelines.Writer, error) {
	if session, ok := from.(*backend.Session); ok {
		if producer := session.GetProducer(s.cluster.Cluster); producer != nil {
			return &writer{sink: s, producer: producer}, nil
		}
	}
	if err := s.cluster.Topics.Recheck(ctx); err != nil {
		return nil, client.Classify(err)
	}
	p, err := client.NewProducer(s.cluster.Cluster, kgo.ProducerLinger(s.Linger))
	if err != nil {
		return nil, err
	}
	return &writer{sink: s, producer: p, ownsProducer: true}, nil
}
