package pipelines

import (
	"context"

	"github.com/pipectl/pipectl/pipelines/record"
)

// An AsyncProcessor is a step or a sink that waits for something outside the process.
// It only makes calls. The engine batches the records, runs calls concurrently
// while keeping each key's order, and retries what failed.
type AsyncProcessor interface {
	Limits() CallLimits
	// Bind is called once for each of the calls that may be under way at a
	// time. Slot counts those from 0, separately for each source.
	Bind(w *Worker, slot int) CallFunc
}

// CallLimits bound the calls to one [AsyncProcessor].
type CallLimits struct {
	// Concurrency is the most calls under way at once, for each source.
	Concurrency int
	// Records is the most in one call. The engine sends fewer if they are slow.
	Records int
	// Bytes is the size at which a call is full. Zero means CallBytes.
	Bytes int
}

// CallBytes is the usual size at which a call is full.
const CallBytes = 1 << 20

// A CallFunc handles a call's records in order, and sets the result of each one
// that it tried. The others come again in a later call, so it may stop early,
// but not before the first. It must stop when a result is a transient error,
// because the next record may have the same key.
//
// An error fails the whole call, and the results are ignored. If it is
// [Unclassified], one record caused it: the engine splits the call until that
// record is alone, and only then is it a record error.
//
// For a sink, a result without an error means that the record is durable.
type CallFunc func(ctx context.Context, call *Call) error

// A Call is a batch for an [AsyncProcessor], which keeps nothing of it but bytes.
type Call struct {
	// Records are copies, which the callee may change and return as results.
	Records []record.Record
	Results []Result
	// SinkIndexes has the index of each record's sink in its group; see [GroupedSink].
	// If a call to several sinks fails, the engine splits it until it has only one's records.
	SinkIndexes []int
	// Failures is how often the first record has failed so far.
	Failures int
	// StopAtFailure is set when a record error will stop the pipeline, so that
	// no record after it should be tried.
	StopAtFailure bool
}

// A Result is the outcome of one record of a [Call].
type Result struct {
	Tried bool
	// Records replace the one that was tried. The engine gives them its position.
	Records []record.Record
	// Err is a record error, unless it has an [ErrorClass].
	Err error
}

// Pass sets the result of record i to the record itself, as it is now.
func (c *Call) Pass(i int) { c.Results[i] = Result{Tried: true, Records: c.Records[i : i+1]} }

// Fail sets the result of record i, and reports whether the call must stop.
func (c *Call) Fail(i int, err error) (stop bool) {
	c.Results[i] = Result{Tried: true, Err: err}
	return c.StopAtFailure || ClassOf(err) != Unclassified
}
