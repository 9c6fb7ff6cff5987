package stateful_test

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
	"github.com/pipectl/pipectl/pipelines/stateful/statefultest"
)

// Step is the line to add to the component list.
var Step = pipelines.DefineStep(pipelines.Doc{
	Name:    "burst",
	Text:    "Counts a key's records for `length` after the first, and then emits the count.",
	Example: "burst: {by: value.user, length: 1m}",
}, build)

type config struct {
	By     *expression.Shape `yaml:"by" doc:"The key to count by. Defaults to the record's key."`
	Length time.Duration     `yaml:"length" required:"true" min:"1ms" doc:"How long a burst lasts, in event time."`
	pipelines.EventTimeConfig
	stateful.ShuffleConfig
}

func build(b *pipelines.Builder, c *config) (pipelines.Step, error) {
	return stateful.NewKeyedStep(b, stateful.KeyedOptions{
		Signature: "burst;", By: c.By, Shuffle: c.ShuffleConfig, EventTime: &c.EventTimeConfig, TimersEmit: true,
		NewProcessor: func(*pipelines.Worker) stateful.KeyedProcessor { return burstCounter{c.Length.Milliseconds()} },
		DecodeState:  func(state []byte) (record.Value, *record.Window, error) { return record.JSONValue(state), nil, nil },
	})
}

// A burstCounter's state is the count, in decimal digits.
type burstCounter struct{ length int64 }

func (b burstCounter) OnRecord(c *stateful.KeyContext, _ *record.Record) error {
	state, err := c.GetState()
	if err != nil {
		return err
	}
	count := 0
	if state == nil {
		err = c.SetTimer(c.Time+b.length, nil)
	} else {
		count, err = strconv.Atoi(string(state))
	}
	if err != nil {
		return err
	}
	return c.PutState([]byte(strconv.Itoa(count + 1)))
}

func (burstCounter) OnTimer(c *stateful.KeyContext, _ []byte) error {
	state, err := c.GetState()
	if err != nil {
		return err
	}
	c.Emit(record.JSONValue(state))
	return c.DeleteState()
}

// This is a complete step with state and a timer, and a test of it.
func Example() {
	harness, err := statefultest.New(Step, "{length: 100ms}")
	if err != nil {
		log.Fatal(err)
	}
	newRecord := statefultest.NewRecord
	for epoch, records := range [][]record.Record{
		{newRecord("ann", "{}", 1000), newRecord("bob", "{}", 1020)},
		{newRecord("ann", "{}", 1050), newRecord("bob", "{}", 1110)},
		{newRecord("ann", "{}", 1500)},
	} {
		if err := harness.RunEpoch(context.Background(), records...); err != nil {
			log.Fatal(err)
		}
		for _, r := range harness.Results {
			fmt.Printf("epoch %d: %s had %s records by %d\n", epoch, r.Key.Data, r.Value.Data, r.Timestamp)
		}
	}
	// Output:
	// epoch 1: ann had 2 records by 1100
	// epoch 2: bob had 2 records by 1120
}
