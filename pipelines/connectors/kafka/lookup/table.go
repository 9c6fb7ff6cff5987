package lookup

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/format/registry"
	"github.com/pipectl/pipectl/schema"
)

// A table is the local store of a topic that one pipeline's lookups share.
type table struct {
	cluster   *kafka.Cluster
	pipeline  *pipelines.Pipeline
	position  schema.Position
	topic     string
	keyFormat registry.Format
	memory    int64

	// These are set by Start.
	info                *client.TopicInfo
	store               *store
	listUpstreamWriters func() []*kafka.UpstreamWriter
	// ctx ends with Stop, or with the error that ended the updater, which failure then holds too.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	failure atomic.Pointer[error]

	startUpdater sync.Once
	updating     sync.WaitGroup
	// loaded is closed when the topic has been read to its end for the first time.
	loaded chan struct{}
}

func getOrAddTable(b *pipelines.Builder, cluster *kafka.Cluster, config *lookupConfig) *table {
	for _, service := range b.Pipeline.Services {
		if t, ok := service.(*table); ok && t.topic == config.Topic && t.keyFormat.Identity() == config.KeyFormat.Identity() {
			t.memory = max(t.memory, int64(config.Memory))
			return t
		}
	}
	t := &table{
		cluster: cluster, pipeline: b.Pipeline, position: b.Node.Get("topic").Position(),
		topic: config.Topic, keyFormat: config.KeyFormat, memory: int64(config.Memory), loaded: make(chan struct{}),
	}
	b.Pipeline.Services = append(b.Pipeline.Services, t)
	return t
}

func (t *table) Start(ctx context.Context, env *pipelines.Env) error {
	if err := t.open(ctx, env); err != nil {
		return fmt.Errorf("%s: %w", t.position, err)
	}
	t.ctx, t.cancel = context.WithCancelCause(context.Background())
	return nil
}

func (t *table) open(ctx context.Context, env *pipelines.Env) (err error) {
	spec := client.NewDefaultSpec(t.cluster.CreateTopics)
	if spec != nil {
		spec.Required = map[string]string{"cleanup.policy": "compact"}
	}
	if t.info, err = t.cluster.Topics.GetAuthorized(ctx, t.topic, spec, kmsg.ACLOperationRead); err != nil {
		return err
	}
	t.listUpstreamWriters = t.cluster.WatchUpstreamWriters(env, t.pipeline, t.topic)
	path := "" // an embedded broker's topics end with the process
	if !t.cluster.Embedded {
		directory, err := env.StateDirectory()
		if err != nil {
			return err
		}
		path = filepath.Join(directory, "lookup", t.topic+"@"+t.keyFormat.Identity())
		if strings.Contains(t.info.Configs["cleanup.policy"], "delete") && t.info.GetIntConfig("retention.ms", -1) >= 0 {
			env.Log.Warn("a lookup's topic deletes old records, so a new instance may miss rows; set its cleanup.policy to compact", "topic", t.topic)
		}
	}
	t.store, err = openStore(path, t.memory, env.Log)
	return err
}

// AwaitReady starts the updater, since only now are all upstream writers known.
func (t *table) AwaitReady(ctx context.Context) error {
	t.startUpdater.Do(func() {
		t.updating.Go(func() {
			err := pipelines.Fatal(fmt.Errorf("the table of topic %s: %w", t.topic, newUpdater(t).run(t.ctx)))
			t.failure.Store(&err)
			t.cancel(err)
		})
	})
	select {
	case <-t.loaded:
		return nil
	case <-t.ctx.Done():
		return fmt.Errorf("%s: %w", t.position, context.Cause(t.ctx))
	case <-ctx.Done():
		return ctx.Err()
	}
}

// getRow fails once the updater has ended, rather than return stale rows.
func (t *table) getRow(key []byte) ([]byte, error) {
	if failure := t.failure.Load(); failure != nil {
		return nil, *failure
	}
	value, err := t.store.Get(key)
	if err != nil {
		return nil, pipelines.Fatal(err)
	}
	return value, nil
}

func (t *table) Stop(context.Context, pipelines.StopReason) error {
	t.cancel(nil)
	t.updating.Wait()
	return t.store.Close()
}
