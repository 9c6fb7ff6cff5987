package conformance

import (
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/state"
)

// A cluster is a simulated distributed backend, whose partitions fall arbitrarily far
// behind one another. It holds only what is committed.
type cluster struct {
	random                *rand.Rand
	input                 [][]string
	offsets               []int
	watermarks            []record.Watermark
	shufflePartitionCount int
	shuffles              map[shufflePartition][][]byte
	changelogs            map[shufflePartition]map[string][]byte
}

type shufflePartition struct {
	step   int
	number int32
}

// maxStepCount is the most stateful steps that a case may have.
const maxStepCount = 3

// A clusterSource stands in the topology for the cluster's input.
type clusterSource struct{ volatileSource }

func newCluster(random *rand.Rand, input [][]string) *cluster {
	return &cluster{
		random: random, input: input, offsets: make([]int, len(input)), shufflePartitionCount: 1 + random.IntN(3),
		watermarks: slices.Repeat([]record.Watermark{{Time: record.NoTime}}, len(input)),
		shuffles:   map[shufflePartition][][]byte{}, changelogs: map[shufflePartition]map[string][]byte{},
	}
}

func (c *cluster) isDone() bool {
	for partition := range c.input {
		if c.offsets[partition] < len(c.input[partition]) {
			return false
		}
	}
	return !slices.ContainsFunc(slices.Collect(maps.Values(c.shuffles)), func(batches [][]byte) bool { return len(batches) > 0 })
}

func (*cluster) Properties() pipelines.BackendProperties {
	return pipelines.BackendProperties{Name: "simulated", Distributed: true}
}

// Open assigns some of the partitions to the new instance.
func (c *cluster) Open(context.Context, *pipelines.Env) (pipelines.BackendSession, error) {
	m := &member{cluster: c, nextOffsets: slices.Clone(c.offsets), readCounts: map[shufflePartition]int{}, stores: map[shufflePartition]*loggedStore{}}
	for partition, watermark := range c.watermarks {
		if c.random.IntN(3) > 0 {
			m.owned = append(m.owned, &record.SourcePartition{Kind: record.FromTopic, Name: "in", Partition: int32(partition), Watermark: &watermark})
		}
	}
	return m, nil
}

func (c *cluster) ScanState(_ context.Context, _ *pipelines.Env, step int, _ []byte, visit func(storedKey, state []byte) error) (err error) {
	for number := range int32(c.shufflePartitionCount) {
		for key, value := range c.changelogs[shufflePartition{step, number}] {
			err = errors.Join(err, visit([]byte(key), value))
		}
	}
	return err
}

func (*cluster) PlanReset(context.Context, *pipelines.Env, pipelines.ResetOptions) ([]pipelines.Action, error) {
	return nil, errors.ErrUnsupported
}

// A member is one instance, with what it has not committed.
type member struct {
	*cluster
	owned       []*record.SourcePartition
	nextOffsets []int
	readCounts  map[shufflePartition]int
	stores      map[shufflePartition]*loggedStore

	mu   sync.Mutex
	sent []pipelines.ShuffleBatch
}

type loggedStore struct {
	pipelines.Store
	changes map[string][]byte
}

func (s *loggedStore) Put(ctx context.Context, key, value []byte) error {
	s.changes[string(key)] = slices.Clone(value)
	return s.Store.Put(ctx, key, value)
}

func (m *member) restoreStore(ctx context.Context, p shufflePartition) pipelines.Store {
	if m.stores[p] == nil {
		store, _ := state.InMemory().Partition(ctx, "", 0)
		m.stores[p] = &loggedStore{store, map[string][]byte{}}
		for key, value := range m.changelogs[p] {
			_ = store.Put(ctx, []byte(key), value) // a store in memory cannot fail
		}
	}
	return m.stores[p]
}

// Read returns io.EOF at times, for an instance that stops cleanly.
func (m *member) Read(ctx context.Context, batch *pipelines.Batch) error {
	batch.Skipped = true
	for range m.random.IntN(3) * min(len(m.owned), 1) {
		partition := m.owned[m.random.IntN(len(m.owned))]
		values, next := m.input[partition.Partition], &m.nextOffsets[partition.Partition]
		for count := m.random.IntN(20); count > 0 && *next < len(values) && !batch.Full(); count-- {
			batch.Add(newRecord(values[*next], partition, int64(*next)))
			*next++
		}
	}
	p := shufflePartition{m.random.IntN(maxStepCount), m.random.Int32N(int32(m.shufflePartitionCount))}
	for count := m.random.IntN(20); count > 0 && m.readCounts[p] < len(m.shuffles[p]) && !batch.Full(); count-- {
		batch.AddShuffleBatch(pipelines.ShuffleBatch{Step: p.step, Partition: p.number, Data: m.shuffles[p][m.readCounts[p]], Store: m.restoreStore(ctx, p)})
		m.readCounts[p]++
	}
	if m.random.IntN(40) == 0 {
		return io.EOF
	}
	return nil
}

func (m *member) Send(_ context.Context, batches []pipelines.ShuffleBatch) ([]pipelines.ShuffleBatch, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sent = append(m.sent, batches...)
	return nil, nil
}

func (m *member) Commit(context.Context, *record.Position) error {
	copy(m.offsets, m.nextOffsets)
	for _, partition := range m.owned {
		m.watermarks[partition.Partition] = record.Watermark{Time: partition.Watermark.Time, LastRecordTime: partition.Watermark.LastRecordTime}
	}
	for p, count := range m.readCounts {
		m.shuffles[p] = m.shuffles[p][count:]
	}
	for _, batch := range m.sent {
		p := shufflePartition{batch.Step, batch.Partition}
		m.shuffles[p] = append(m.shuffles[p], batch.Data)
	}
	for p, store := range m.stores {
		if m.changelogs[p] == nil {
			m.changelogs[p] = map[string][]byte{}
		}
		maps.Copy(m.changelogs[p], store.changes)
		maps.DeleteFunc(m.changelogs[p], func(_ string, value []byte) bool { return value == nil })
		clear(store.changes)
	}
	clear(m.readCounts)
	m.sent = nil
	return nil
}

func (m *member) CountPartitions(int) int                   { return m.shufflePartitionCount }
func (m *member) Partitions(int) pipelines.SourcePartitions { return memberPartitions{m} }
func (*member) CaughtUp(context.Context) (bool, error)      { return false, nil }
func (*member) Close() error                                { return nil }

type memberPartitions struct{ member *member }

func (p memberPartitions) CountPartitions(context.Context) (map[string]int, error) {
	return map[string]int{"in": len(p.member.input)}, nil
}

func (p memberPartitions) ListOwned() []*record.SourcePartition  { return p.member.owned }
func (memberPartitions) IncludeInCommit(*record.SourcePartition) {}

func (memberPartitions) FindReadToEnd(context.Context, []*record.SourcePartition) (map[*record.SourcePartition]bool, error) {
	return nil, nil
}
