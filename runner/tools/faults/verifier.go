//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A verifier shows the pipelines' committed output to their models.
type verifier struct {
	kafka  *cluster
	client *kgo.Client
	topics map[string]*verifiedTopic
}

type verifiedTopic struct {
	model model
	// read holds the offset after the last record that was checked.
	read [partitions]atomic.Int64
}

func newVerifier(kafka *cluster, pipelines []pipeline) (_ *verifier, err error) {
	w := &verifier{kafka: kafka, topics: map[string]*verifiedTopic{}}
	for _, p := range pipelines {
		w.topics[p.getOutputTopic()] = &verifiedTopic{model: p.model}
	}
	w.client, err = kafka.newClient(
		kgo.ConsumeTopics(w.names()...),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // a partition's last offset is a marker
		kgo.ConsumeStartOffset(kgo.NewOffset().At(0)),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), // reading anything again would look like pipectl's fault
		kgo.FetchMaxWait(200*time.Millisecond),
	)
	return w, err
}

func (w *verifier) names() []string { return slices.Collect(maps.Keys(w.topics)) }

// watch runs until a record is wrong or ctx ends, and then closes the verifier.
func (w *verifier) watch(ctx context.Context) error {
	defer w.client.Close()
	for ctx.Err() == nil {
		// Errors come with a lost broker. One that lasts shows as output that never catches up.
		for r := range w.client.PollFetches(ctx).RecordsAll() {
			topic := w.topics[r.Topic]
			if !r.Attrs.IsControl() {
				if err := topic.model.Observe(string(r.Key), string(r.Value)); err != nil {
					return fmt.Errorf("wrong output in %s, partition %d, offset %d: %w", r.Topic, r.Partition, r.Offset, err)
				}
			}
			topic.read[r.Partition].Store(r.Offset + 1)
		}
	}
	return ctx.Err()
}

// atEnd returns nil if all of the output is checked, which also means that no transaction is open in it.
func (w *verifier) atEnd(ctx context.Context) error {
	ends, err := w.kafka.admin.ListEndOffsets(ctx, w.names()...)
	if err := cmp.Or(err, ends.Error()); err != nil {
		return fmt.Errorf("listing the output's offsets: %w", err)
	}
	for name, topic := range w.topics {
		for p := range int32(partitions) {
			end, listed := ends.Lookup(name, p)
			if read := topic.read[p].Load(); !listed || read < end.Offset {
				return fmt.Errorf("%s, partition %d, can be read only to offset %d of %d", name, p, read, end.Offset)
			}
		}
	}
	return nil
}
