package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka"
	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/runner/backend"
	"github.com/pipectl/pipectl/runner/testutil"
)

// An environment is a backend with a kind of source.
type environment struct {
	name string
	// caseCount is lower where a commit or a restart takes longer.
	caseCount, maxPartitionCount int
	// crashPeriod is the mean number of commits between crashes, or zero for none.
	crashPeriod int
	newSystem   func(t *testing.T, random *rand.Rand, input [][]string) *system
}

var environments = []environment{
	{"simulated-cluster", 40, 4, 15, newClusterSystem},
	{"kafka", 3, 3, 8, newKafkaSystem},
	{"local-logs", 10, 3, 8, newLogSystem},
	{"local-external-queue", 6, 1, 6, newExternalQueueSystem},
	{"local-disk-queue", 6, 1, 4, newDiskQueueSystem},
	{"memory", 25, 3, 0, newMemorySystem},
}

// A system is the world outside the pipeline, which survives its crashes.
type system struct {
	// yaml declares the sources.
	yaml       string
	components []pipelines.Component
	// newBackend is nil for the one that the pipeline would get anyway.
	newBackend func(*pipelines.Task) pipelines.Backend
	// isDone is nil if a run that ends without an error has caught up.
	isDone func() bool
}

// newSimulatedSystem declares each of sources under a name of its own.
func newSimulatedSystem[S pipelines.Source](sources ...S) *system {
	s := &system{yaml: "sources:"}
	for i, source := range sources {
		name := fmt.Sprint("source", i)
		s.yaml += "\n  - " + name + ": {}"
		s.components = append(s.components, pipelines.DefineSource(pipelines.Doc{Name: name},
			func(*pipelines.Builder, *struct{}) (pipelines.Source, error) { return source, nil }))
	}
	return s
}

func newClusterSystem(_ *testing.T, random *rand.Rand, input [][]string) *system {
	c := newCluster(random, input)
	s := newSimulatedSystem(clusterSource{})
	s.newBackend, s.isDone = func(*pipelines.Task) pipelines.Backend { return c }, c.isDone
	return s
}

// newKafkaSystem reads the first partition and the others with a source each.
func newKafkaSystem(t *testing.T, _ *rand.Rand, input [][]string) *system {
	k := testutil.NewKafka(t, 1)
	k.ProduceValues(input[0]...)
	sources := []string{"kafka: {topics: IN}"}
	if others := input[1:]; len(others) > 0 {
		topic := k.InputTopic + "-others"
		k.CreateTopic(topic, int32(len(others)), nil)
		for partition, values := range others {
			var records []*kgo.Record
			for _, value := range values {
				records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte(value)})
			}
			k.Produce(records...)
		}
		sources = append(sources, "kafka: {topics: "+topic+"}")
	}
	return &system{yaml: k.ExpandPipeline("\nsources: [" + strings.Join(sources, ", ") + "]"), components: []pipelines.Component{kafka.Section, kafka.Source}}
}

func newLogs(random *rand.Rand, input [][]string) (logs []*simulatedLog) {
	for i, values := range input {
		logs = append(logs, &simulatedLog{name: fmt.Sprint("log", i), values: values, random: rand.New(rand.NewPCG(random.Uint64(), 0))})
	}
	return logs
}

func newLogSystem(_ *testing.T, random *rand.Rand, input [][]string) *system {
	return newSimulatedSystem(newLogs(random, input)...)
}

func newMemorySystem(_ *testing.T, random *rand.Rand, input [][]string) *system {
	reader := &interleavedReader{random: random}
	for _, log := range newLogs(random, input) {
		reader.logs = append(reader.logs, log.newReader(0))
	}
	s := newSimulatedSystem(slices.Repeat([]volatileSource{{}}, len(input))...)
	s.newBackend = func(task *pipelines.Task) pipelines.Backend { return backend.NewMemory(task, reader) }
	return s
}

func newExternalQueueSystem(_ *testing.T, random *rand.Rand, input [][]string) *system {
	return newSimulatedSystem(&simulatedQueue{values: input[0], random: rand.New(rand.NewPCG(random.Uint64(), 0))})
}

func newDiskQueueSystem(_ *testing.T, _ *rand.Rand, input [][]string) *system {
	pending := input[0]
	return &system{yaml: "sources: [jobs: {}]", components: []pipelines.Component{
		pipelines.DefineSource(pipelines.Doc{Name: "jobs"}, func(b *pipelines.Builder, c *queue.Config) (pipelines.Source, error) {
			jobs, err := queue.New(b, c)
			return &filledQueue{jobs, &pending}, err
		}),
	}}
}
