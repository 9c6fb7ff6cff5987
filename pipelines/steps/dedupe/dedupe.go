// Package dedupe has the dedupe step.
package dedupe

import (
	"encoding/binary"
	"fmt"
	"hash/crc64"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// Step declares the dedupe step.
var Step = pipelines.DefineStep(pipelines.Doc{
	Name: "dedupe",
	Text: "Keeps the first record of each key, and drops those whose event time is less than `within` from it. " +
		"A duplicate does not extend the period. A kept record is stored until the source's watermarks are two to three " +
		"times `within` past it, and from a file to the end. Records cross the shuffle whole, and only those with the same `by` keep their order.",
	Example: `dedupe:
  by: value.id
  within: 1h`,
}, build)

type config struct {
	By     *expression.Shape `yaml:"by" doc:"What makes records the same, which must not be nil. Defaults to the record's key."`
	Within time.Duration     `yaml:"within" required:"true" min:"1ms" max:"3650d" doc:"How long after a kept record, in event time, others count as its duplicates."`
	pipelines.EventTimeConfig
	stateful.ShuffleConfig
}

// retentionPeriods is how many periods after the start of its own a kept record expires.
const retentionPeriods = 3

var idTable = crc64.MakeTable(crc64.ECMA)

func build(b *pipelines.Builder, c *config) (pipelines.Step, error) {
	within := c.Within.Milliseconds()
	return stateful.NewKeyedStep(b, stateful.KeyedOptions{
		Signature: fmt.Sprintf("dedupe=%d;", within), By: c.By, Shuffle: c.ShuffleConfig, EventTime: &c.EventTimeConfig, ForwardsInput: true,
		NewProcessor:  func(*pipelines.Worker) stateful.KeyedProcessor { return &processor{within: within} },
		StateInTimers: true,
		// The window is the period in which the key's records are dropped.
		DecodeState: func(state []byte) (record.Value, *record.Window, error) {
			keptTime, _, err := decodeKept(state)
			return record.TextValue("seen"), &record.Window{Start: keptTime, End: keptTime + within}, err
		},
	})
}

// A processor divides time into periods as long as within. A key has at most one kept record
// in each, so a duplicate finds it in its own period or an adjacent one. The kept record's
// event time and the hash of its meta.id are the value of the timer that expires it.
type processor struct {
	within int64
	buffer []byte
}

func decodeKept(state []byte) (eventTime int64, idHash uint64, _ error) {
	src := wire.NewReader(state)
	return src.Int(), src.Uint(), src.Err()
}

func (p *processor) OnRecord(c *stateful.KeyContext, r *record.Record) error {
	p.buffer = r.AppendID(p.buffer[:0])
	idHash, expiry := crc64.Checksum(p.buffer, idTable), stateful.FloorTime(c.Time, p.within)+retentionPeriods*p.within
	for _, fireTime := range [...]int64{expiry, expiry - p.within, expiry + p.within} {
		// A timer that the record's own watermark has passed may or may not have fired, so it never counts.
		if fireTime <= r.EventTime.Watermark {
			continue
		}
		state, err := c.GetTimer(fireTime)
		if err != nil {
			return err
		}
		if state == nil {
			continue
		}
		keptTime, keptIDHash, err := decodeKept(state)
		// A job that is retried is not a duplicate of itself.
		if err != nil || keptIDHash != idHash && max(c.Time-keptTime, keptTime-c.Time) < p.within {
			return err
		}
	}
	if expiry > max(r.EventTime.Watermark, c.Watermark()) {
		p.buffer = binary.AppendUvarint(binary.AppendVarint(p.buffer[:0], c.Time), idHash)
		if err := c.SetTimer(expiry, p.buffer); err != nil {
			return err
		}
	}
	c.Forward(r)
	return nil
}

// OnTimer has nothing to do: the timer was the state.
func (*processor) OnTimer(*stateful.KeyContext, []byte) error { return nil }
