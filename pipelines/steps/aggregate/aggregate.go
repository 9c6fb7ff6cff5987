// Package aggregate has the aggregate step, with its windows and sessions.
//
// Every function's state can be merged with another of its kind, in any order.
// A worker therefore adds up its own records, and only these partial states
// cross the shuffle. Partial and stored states have the same encoding.
package aggregate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/stateful"
	"github.com/pipectl/pipectl/schema"
)

// Step declares the aggregate step.
var Step = pipelines.DefineStep(pipelines.Doc{
	Name: "aggregate",
	Text: "Keeps a running result for each key. A result has that key, the latest timestamp of the records " +
		"that changed it, and the position of the last one. A window's result has the window's last instant for its timestamp, " +
		"and its bounds in `meta.window_start` and `meta.window_end`.\n\n" + formatFunctionTable() + "\n" +
		"All but `fold` skip a nil argument. `first`, `last` and `collect` go by event time, then by source position; " +
		"`fold` sees each source partition in order. `fold` and `emit: every` send each record through the shuffle, " +
		"and are slower than the rest, which send one partial result for each key and commit.\n\n" +
		"State belongs to the step's `id`. `by` and the arguments may change without losing it; " +
		"a change to the fields' names or functions, or to the window's lengths, is rejected at start.",
	Example: `aggregate:
  by: value.user.country
  value:
    orders: count()
    revenue: sum(value.qty * value.price)`,
}, build)

type config struct {
	By           *expression.Shape `yaml:"by" doc:"The key to aggregate by, which must not be nil. Defaults to the record's key."`
	Value        fields            `yaml:"value" required:"true" doc:"One call, or a mapping of calls."`
	Window       *windowConfig     `yaml:"window" doc:"Keeps a result for each key and interval of event time."`
	Emit         emitMode          `yaml:"emit" enum:"updates,every,final" doc:"updates: the latest value of each changed key, once a commit. every: a value for each record. final: one value when the window closes or the input ends. Defaults to final for a window or a file source, else to updates."`
	MaxStateSize schema.Size       `yaml:"max_state_size" min:"1KiB" max:"1GiB" doc:"The maximum size of one key's state in one window. Defaults to 7MiB with Kafka, else to 256MiB."`
	stateful.ShuffleConfig
}

type emitMode string

const (
	emitUpdates emitMode = "updates"
	emitEvery   emitMode = "every"
	emitFinal   emitMode = "final"
)

type aggregate struct {
	config
	header stateful.FormatHeader
	// folds is set when an accumulator advances in the operator, record by record.
	folds bool
}

func build(b *pipelines.Builder, c *config) (pipelines.Step, error) {
	switch boundedness := b.Input.Boundedness; {
	case c.Emit == emitFinal && c.Window == nil && !boundedness.Ends():
		return nil, b.Node.Get("emit").Errorf("emit: final waits for the end of the input, and this source has none; add a window, or use emit: updates")
	case c.Emit == "" && (c.Window != nil || boundedness == pipelines.BoundedBatch):
		c.Emit = emitFinal
	case c.Emit == "":
		c.Emit = emitUpdates
	}
	if c.MaxStateSize == 0 {
		c.MaxStateSize = schema.Size(stateful.GetDefaultMaxStateSize(b))
	}
	a := &aggregate{config: *c, folds: slices.ContainsFunc(c.Value, func(f field) bool { return f.Name == "fold" })}
	if c.Window != nil {
		return newWindowed(b, a)
	}
	a.header = stateful.NewFormatHeader(a.Spec().Signature)
	return a, nil
}

func (a *aggregate) Spec() pipelines.StateSpec {
	var signature strings.Builder
	for _, i := range a.Value.getStoredOrder() {
		fmt.Fprintf(&signature, "%q=%s;", a.Value[i].label, a.Value[i].Name)
	}
	changes := pipelines.Upsert
	if a.Emit == emitFinal {
		changes = pipelines.Append
	}
	return pipelines.StateSpec{
		Signature:    signature.String(),
		Partitions:   a.Partitions,
		MaxStateSize: int(a.MaxStateSize),
		Changes:      changes,
	}
}

// isOrdered reports whether records cross the shuffle one by one, in order.
func (a *aggregate) isOrdered() bool { return a.folds || a.Emit == emitEvery }

func (a *aggregate) newStateSizeError() error {
	return fmt.Errorf("the key's state would grow past max_state_size, which is %s", a.MaxStateSize)
}
