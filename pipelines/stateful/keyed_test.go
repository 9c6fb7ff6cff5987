package stateful_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
	"github.com/pipectl/pipectl/pipelines/stateful/statefultest"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A recordFunc is a processor whose timers emit their values.
type recordFunc func(*stateful.KeyContext, *record.Record) error

func (f recordFunc) OnRecord(c *stateful.KeyContext, r *record.Record) error { return f(c, r) }

func (recordFunc) OnTimer(c *stateful.KeyContext, value []byte) error {
	c.Emit(record.JSONValue(value))
	return nil
}

func newHarness(t *testing.T, usesEventTime bool, onRecord recordFunc) *statefultest.Harness {
	t.Helper()
	harness, err := statefultest.New(pipelines.DefineStep(pipelines.Doc{}, func(b *pipelines.Builder, c *config) (pipelines.Step, error) {
		options := stateful.KeyedOptions{
			Signature: "test;", By: c.By, NewProcessor: func(*pipelines.Worker) stateful.KeyedProcessor { return onRecord },
			DecodeState: func(state []byte) (record.Value, *record.Window, error) { return record.JSONValue(state), nil, nil },
		}
		if usesEventTime {
			options.EventTime, options.TimersEmit = &c.EventTimeConfig, true
		}
		return stateful.NewKeyedStep(b, options)
	}), "{length: 1s, by: '[key]'}")
	requireNoError(t, err)
	return harness
}

func expectValues(t *testing.T, harness *statefultest.Harness, expected ...string) {
	t.Helper()
	var actual []string
	for _, r := range harness.Results {
		actual = append(actual, string(r.Value.Data))
	}
	if !slices.Equal(actual, expected) {
		t.Fatalf("expected %q, got %q and the failures %v", expected, actual, harness.Failures)
	}
}

func TestStepWithoutEventTimeKeepsState(t *testing.T) {
	harness := newHarness(t, false, func(c *stateful.KeyContext, r *record.Record) error {
		if previous, err := c.GetState(); err != nil || string(previous) == string(r.Value.Data) {
			return err
		}
		c.Forward(r)
		return c.PutState(r.Value.Data)
	})
	requireNoError(t, harness.RunEpoch(t.Context(), statefultest.NewRecord("a", "1", 0), statefultest.NewRecord("a", "1", 0)))
	expectValues(t, harness, "1")
	requireNoError(t, harness.RunEpoch(t.Context(), statefultest.NewRecord("a", "1", 0), statefultest.NewRecord("a", "2", 0)))
	expectValues(t, harness, "2")

	decoder := harness.Step.NewStateDecoder()
	for storedKey, state := range harness.Store {
		key, _ := decoder.DecodeKey([]byte(storedKey))
		if value, _, err := decoder.DecodeState(state); string(key) != `["a"]` || string(value.Data) != "2" || err != nil {
			t.Errorf("key %q has the state %q (%v)", key, value.Data, err)
		}
	}
}

func TestTimersFireInOrderUnlessDeleted(t *testing.T) {
	harness := newHarness(t, true, func(c *stateful.KeyContext, _ *record.Record) error {
		if c.Time > 0 {
			return nil
		}
		return errors.Join(c.SetTimer(30, []byte("30")), c.SetTimer(-10, []byte("-10")), c.SetTimer(20, []byte("20")),
			c.SetTimer(10, []byte("0")), c.SetTimer(10, []byte("10")), c.SetTimer(31, []byte("31")), c.DeleteTimer(20))
	})
	requireNoError(t, harness.RunEpoch(t.Context(), statefultest.NewRecord("a", "1", 0)))
	expectValues(t, harness, "-10")
	requireNoError(t, harness.RunEpoch(t.Context(), statefultest.NewRecord("b", "1", 30)))
	expectValues(t, harness, "10", "30")
	if first, second := harness.Results[0], harness.Results[1]; first.Position == second.Position || !first.Key.IsJSON() || first.Offset != 0 {
		t.Errorf("expected JSON keys and distinct ids at offset 0, got %+v and %+v", first, second)
	}
}

func TestErrTooLargeFailsOnlyItsRecord(t *testing.T) {
	harness := newHarness(t, false, func(*stateful.KeyContext, *record.Record) error {
		return fmt.Errorf("state: %w", pipelines.ErrTooLarge)
	})
	if requireNoError(t, harness.RunEpoch(t.Context(), statefultest.NewRecord("a", "1", 0))); len(harness.Failures) != 1 {
		t.Errorf("expected 1 failure, got %v", harness.Failures)
	}
}

func TestSetTimerRequiresEventTime(t *testing.T) {
	harness := newHarness(t, false, func(c *stateful.KeyContext, _ *record.Record) error { return c.SetTimer(1, nil) })
	if harness.RunEpoch(t.Context(), statefultest.NewRecord("a", "1", 0)) == nil {
		t.Error("expected an error for a timer that could never fire")
	}
}
