// Package discard is the sink that keeps nothing.
package discard

import (
	"context"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// Sink drops every record.
var Sink = pipelines.DefineSink(pipelines.Doc{
	Name:    "discard",
	Text:    "Discards every record, without reading it. As the `dead_letter` sink, it skips and counts the records that fail.",
	Example: `discard: {}`,
}, func(*pipelines.Builder, *struct{}) (pipelines.Sink, error) { return sink{}, nil })

// A sink has no state, so it serves as its own writer.
type sink struct{}

func (s sink) Open(context.Context, *pipelines.Env, pipelines.Reader) (pipelines.Writer, error) {
	return s, nil
}

func (sink) Encoder(context.Context, *pipelines.Worker) pipelines.Apply {
	return func(*record.Record) error { return nil }
}

func (sink) Write(context.Context, []record.Record) error { return nil }
func (sink) Flush(context.Context) error                  { return nil }
func (sink) Close() error                                 { return nil }
