// Package statefultest runs one stateful step without a runner, for unit tests.
package statefultest

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// A MapStore is a [pipelines.Store] that sorts its keys for each Scan.
type MapStore map[string][]byte

// Get implements [pipelines.Store].
func (s MapStore) Get(key []byte) ([]byte, error) { return s[string(key)], nil }

// Put implements [pipelines.Store].
func (s MapStore) Put(_ context.Context, key, value []byte) error {
	if s[string(key)] = slices.Clone(value); value == nil {
		delete(s, string(key))
	}
	return nil
}

// Scan implements [pipelines.Store].
func (s MapStore) Scan(from, to []byte, visit func(key, value []byte) bool) error {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if key >= string(from) && (to == nil || key < string(to)) && !visit([]byte(key), s[key]) {
			break
		}
	}
	return nil
}

// BuildStep builds a step from the YAML under its name. Its input is bounded.
func BuildStep(component pipelines.Component, yaml string) (pipelines.StatefulStep, error) {
	documents, err := schema.Parse("step.yaml", []byte(yaml), nil)
	if err != nil {
		return nil, err
	}
	config := reflect.New(pipelines.NewCatalog(component)[pipelines.StepGroup][0].Config).Interface()
	if err := schema.Decode(documents[0], config, nil); err != nil {
		return nil, err
	}
	step, err := component.Build(&pipelines.Builder{Pipeline: &pipelines.Pipeline{}, Node: documents[0], Input: pipelines.TypeOfUnion(nil)}, config)
	if err != nil {
		return nil, err
	}
	return step.(pipelines.StatefulStep), nil
}

// A Harness feeds a step from one source partition. Every epoch has a new combiner and a new
// operator, as after a crash, so a step that keeps anything outside its Store fails its tests.
type Harness struct {
	Step  pipelines.StatefulStep
	Store MapStore
	// Results and Failures are those of the last epoch.
	Results  []record.Record
	Failures []error

	source     *record.SourcePartition
	nextOffset int64
}

// New returns a harness for the result of [BuildStep].
func New(component pipelines.Component, yaml string) (*Harness, error) {
	step, err := BuildStep(component, yaml)
	if err != nil {
		return nil, err
	}
	if spec := step.Spec().EventTime; spec != nil {
		spec.HasWatermark = true
	}
	source := &record.SourcePartition{Kind: record.FromTopic, Name: "input", Watermark: &record.Watermark{Time: record.NoTime}}
	return &Harness{Step: step, Store: MapStore{}, source: source}, nil
}

// NewRecord returns a record with a text key and a JSON value.
func NewRecord(key, value string, timestamp int64) record.Record {
	return record.Record{Key: record.TextValue(key), Value: record.JSONValue([]byte(value)), Timestamp: timestamp}
}

func newWorker() *pipelines.Worker { return &pipelines.Worker{Scope: expression.NewScope()} }

// RunEpoch processes records, and then advances the watermark to the highest event time so far.
func (h *Harness) RunEpoch(ctx context.Context, records ...record.Record) error {
	var batches [][]byte
	var failures []error
	combiner := h.Step.NewCombiner(newWorker(), 1, func(_ int32, data []byte) { batches = append(batches, data) })
	for _, r := range records {
		r.Position, h.nextOffset = record.Position{SourcePartition: h.source, Offset: h.nextOffset}, h.nextOffset+1
		if err := combiner.Add(&r); err != nil {
			failures = append(failures, err)
		}
	}
	combiner.EndBatch()
	combiner.EndEpoch()
	if spec := h.Step.Spec().EventTime; spec != nil {
		batches = append(batches, spec.EncodeUpdate(pipelines.WatermarkUpdate{
			PartitionCounts: map[string]int{h.source.Name: 1}, Watermarks: []pipelines.PartitionWatermark{{Stream: h.source.Name, Time: h.source.Watermark.Time}},
		}))
	}
	err := h.ProcessBatches(ctx, batches...)
	h.Failures = append(failures, h.Failures...)
	return err
}

// ProcessBatches runs an epoch of shuffle batches that are already encoded.
func (h *Harness) ProcessBatches(ctx context.Context, batches ...[]byte) error {
	h.Results, h.Failures = nil, nil
	operator := h.Step.NewOperator(newWorker(),
		func(r *record.Record) { h.Results = append(h.Results, *r) },
		func(_ *record.Record, err error) { h.Failures = append(h.Failures, err) })
	for _, data := range batches {
		if err := operator.ProcessBatch(ctx, pipelines.ShuffleBatch{Data: data, Store: h.Store}); err != nil {
			return err
		}
	}
	if err := operator.Flush(ctx); err != nil {
		return err
	}
	_, err := operator.AdvanceWatermark(ctx, math.MaxInt, false)
	return err
}

// ReplayFixture loads the state of a JSON file into Store, and processes its batches. The
// file has "State", a list of key and value pairs, and "Packets", all in base64.
func (h *Harness) ReplayFixture(ctx context.Context, path string) error {
	var fixture struct {
		State   [][2][]byte
		Batches [][]byte `json:"Packets"`
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &fixture); err != nil {
		return err
	}
	for _, pair := range fixture.State {
		h.Store[string(pair[0])] = pair[1]
	}
	return h.ProcessBatches(ctx, fixture.Batches...)
}
