package kafka

import (
	"cmp"
	"slices"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/backend"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/consumer"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// Source declares the kafka source.
var Source = pipelines.DefineSource(pipelines.Doc{
	Name: "kafka",
	Text: "Reads the committed records of topics, as a member of a consumer group. " +
		"To share the work, run the same file in more processes, each with a state directory of its own.\n\n" +
		"Kafka sources on one cluster that feed the same stateful step share one group member and one transaction, " +
		"and so must agree on `group`, `session_timeout` and `transaction_timeout`. If such a step has any other source, " +
		"its state and offsets are kept in the state directory: one instance runs the pipeline, and delivery is at least once.",
	Example: `kafka:
  topics: [orders, returns]
  tombstones: skip`,
}, newSource)

type sourceConfig struct {
	Topics  []string          `yaml:"topics" doc:"The topics. A source needs these, a pattern, or both."`
	Pattern *consumer.Pattern `yaml:"pattern" doc:"Also read each topic whose whole name matches, now or later. Internal topics never do: those that start with _, and NAME-ID-shuffle, -changelog and -positions."`
	Exclude *consumer.Pattern `yaml:"exclude" doc:"Leave out the matches of pattern whose whole name matches this too."`
	Group   string            `yaml:"group" doc:"The consumer group. Defaults to the pipeline's name."`
	ReadFormats
	Start              string        `yaml:"start" default:"earliest" enum:"earliest,latest" doc:"Where a group starts on a topic that it has never read."`
	Tombstones         string        `yaml:"tombstones" default:"process" enum:"process,skip,pass" doc:"What happens to a record whose value is nil: it goes through the steps, is dropped, or goes straight to the sinks."`
	OnGap              string        `yaml:"on_gap" default:"fail" enum:"fail,skip" doc:"What happens when the group's position is no longer in the topic: the pipeline stops, or continues from the topic's first record."`
	SessionTimeout     time.Duration `yaml:"session_timeout" default:"45s" min:"1s" max:"30m" doc:"How long a dead instance keeps its partitions, unless it restarts with its state directory."`
	TransactionTimeout time.Duration `yaml:"transaction_timeout" default:"40s" min:"1s" max:"15m" doc:"How long an epoch may overrun commit_interval, and so how long a dead instance can block readers of its output."`
	DiscoveryInterval  time.Duration `yaml:"discovery_interval" default:"10s" min:"100ms" doc:"How often pattern looks for new topics."`
	clusterChoice
}

type source struct {
	config       sourceConfig
	node         *schema.Node
	pipeline     *pipelines.Pipeline
	cluster      *Cluster
	subscription *consumer.Subscription
	// ownGroup is for a source on the local backend. It is nil once a Kafka backend reads the source.
	ownGroup *consumer.Group
}

func newSource(b *pipelines.Builder, config *sourceConfig) (pipelines.Source, error) {
	topicsNode := b.Node.Get("topics")
	if config.Pattern != nil {
		topicsNode = b.Node.Get("pattern")
	}
	switch {
	case slices.ContainsFunc(config.Topics, func(topic string) bool { return !client.IsValidTopic(topic) }):
		return nil, b.Node.Get("topics").Errorf("%s; write several as a list: [a, b], and a regular expression under pattern", client.TopicNameRule)
	case config.Pattern == nil && len(config.Topics) == 0:
		return nil, topicsNode.Errorf("a kafka source needs topics or a pattern")
	case config.Pattern == nil && config.Exclude != nil:
		return nil, b.Node.Get("exclude").Errorf("exclude needs a pattern")
	case !b.Pipeline.Named:
		return nil, b.Node.Errorf("a pipeline that reads Kafka needs a top-level name, under which its progress is stored")
	}
	c, err := config.resolveCluster(b)
	if err != nil {
		return nil, err
	}
	if err := config.Bind(b, c); err != nil {
		return nil, err
	}
	config.Group = cmp.Or(config.Group, b.Pipeline.Name)
	s := &source{config: *config, node: b.Node, pipeline: b.Pipeline, cluster: c, subscription: &consumer.Subscription{
		Cluster: c.Cluster, SourceID: b.ID, Position: topicsNode.Position(),
		Topics: slices.Compact(slices.Sorted(slices.Values(config.Topics))), Pattern: config.Pattern, Exclude: config.Exclude,
		DiscoveryInterval: config.DiscoveryInterval, KeyFormat: config.KeyFormat.Record(), ValueFormat: config.Format.Record(),
		StartAtLatest: config.Start == "latest", SkipTombstones: config.Tombstones == "skip", SkipGaps: config.OnGap == "skip",
	}}
	if err := s.checkTopicOverlap(topicsNode); err != nil {
		return nil, err
	}
	s.ownGroup = newGroup([]*source{s}, config.SessionTimeout, config.TransactionTimeout)
	c.sources, c.JoinsGroup = append(c.sources, s), true
	c.Topics.AllowDeletion(s.subscription.IncludesByPattern)
	return s, nil
}

// checkTopicOverlap rejects a listed topic that an earlier source of the same group reads too.
func (s *source) checkTopicOverlap(node *schema.Node) error {
	for _, other := range s.cluster.sources {
		for _, topic := range slices.Concat(s.subscription.Topics, other.subscription.Topics) {
			if other.config.Group == s.config.Group && s.subscription.Includes(topic) && other.subscription.Includes(topic) {
				return node.Errorf("the source at %s reads %s too, so each would get a part of it; give one another group, "+
					"or read the topic once, under streams", other.subscription.Position, topic)
			}
		}
	}
	return nil
}

// checkPatternOverlap rejects a pattern beside that of an earlier source of the same group,
// unless that is among siblings: one member can detect a topic that matches both.
func (s *source) checkPatternOverlap(siblings []*source) error {
	for _, other := range s.cluster.sources[:slices.Index(s.cluster.sources, s)] {
		if other.config.Group == s.config.Group && s.config.Pattern != nil && other.config.Pattern != nil && !slices.Contains(siblings, other) {
			return s.node.Get("pattern").Errorf("the source at %s has a pattern, and could read a topic of this one too, "+
				"so each would get a part of it; give one another group", other.subscription.Position)
		}
	}
	return nil
}

func (s *source) Properties() pipelines.SourceProperties {
	return pipelines.SourceProperties{
		Checkpointed: true, PassesTombstones: s.config.Tombstones == "pass",
		Formats: []*record.Format{s.subscription.KeyFormat, s.subscription.ValueFormat},
	}
}

// NewBackend implements [pipelines.BackendProvider].
func (s *source) NewBackend(task *pipelines.Task) (pipelines.Backend, error) {
	sources := s.cluster.findSources(task)
	if len(sources) < len(task.Sources) {
		return nil, nil
	}
	sessionTimeout, sessionErr := resolveTimeout(sources, "session_timeout", func(c *sourceConfig) time.Duration { return c.SessionTimeout })
	transactionTimeout, transactionErr := resolveTimeout(sources, "transaction_timeout", func(c *sourceConfig) time.Duration { return c.TransactionTimeout })
	errs := []error{sessionErr, transactionErr}
	for _, other := range sources {
		if other.config.Group != s.config.Group {
			errs = append(errs, other.node.Errorf("this source has group %s, but shares a stateful step, and so a group member, with the source at %s, "+
				"which has group %s; give both the same group", other.config.Group, s.subscription.Position, s.config.Group))
		}
		other.ownGroup, errs = nil, append(errs, other.checkPatternOverlap(sources))
	}
	if err := schema.Join(errs...); err != nil {
		return nil, err
	}
	s.cluster.UsesTransactions = s.pipeline.Guarantee == pipelines.ExactlyOnce
	options := backend.Options{TransactionTimeout: transactionTimeout}
	for _, sink := range s.cluster.sinks {
		options.SinkLingers = append(options.SinkLingers, sink.Linger)
	}
	return backend.New(task, newGroup(sources, sessionTimeout, transactionTimeout), options), nil
}

// findSources returns those of task that are on the cluster.
func (c *Cluster) findSources(task *pipelines.Task) (sources []*source) {
	for _, node := range task.Sources {
		if s, ok := node.Source.(*source); ok && s.cluster == c {
			sources = append(sources, s)
		}
	}
	return sources
}

// resolveTimeout returns the value of option that any of sources sets, or else its default.
func resolveTimeout(sources []*source, option string, getValue func(*sourceConfig) time.Duration) (time.Duration, error) {
	chosen := sources[0]
	for _, s := range sources[1:] {
		switch {
		case !s.node.Has(option):
		case !chosen.node.Has(option):
			chosen = s
		case getValue(&s.config) != getValue(&chosen.config):
			return 0, s.node.Get(option).Errorf("%s is %s here and %s at %s, but sources that share a stateful step share one group member; set it on only one of them",
				option, getValue(&s.config), getValue(&chosen.config), chosen.node.Get(option).Position())
		}
	}
	return getValue(&chosen.config), nil
}

func newGroup(sources []*source, sessionTimeout, transactionTimeout time.Duration) *consumer.Group {
	first := sources[0]
	group := &consumer.Group{
		Cluster: first.cluster.Cluster, Pipeline: first.pipeline, Name: first.config.Group, SessionTimeout: sessionTimeout, RebalanceTimeout: transactionTimeout,
	}
	for _, s := range sources {
		group.Subscriptions = append(group.Subscriptions, s.subscription)
	}
	return group
}
