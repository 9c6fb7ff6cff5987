// Package stateful has the parts from which a [pipelines.StatefulStep] is built.
//
// # Writing a step
//
// A new step is one package under pipelines/steps, and one line in the component list in
// cmd/pipectl/components.go. example_test.go has a complete one. It has three parts:
//
//  1. A config struct, declared with [pipelines.DefineStep]. Embed [ShuffleConfig], and
//     [pipelines.EventTimeConfig] if the step needs timers.
//  2. A constructor that returns [NewKeyedStep].
//  3. A [KeyedProcessor], which is Flink's KeyedProcessFunction. Through its [KeyContext] it
//     reads and writes the current key's state, sets timers and emits records.
//
// The runner does the rest: it shuffles each record to the partition of its key, commits
// state and timers with the sources' positions, and restores them after a crash. A step
// runs unchanged on every backend. Package statefultest runs one in a unit test,
// conformance.Run runs it on every backend under crashes, and package dedupe is one.
//
//	record -> combiner -> shuffle -> operator -> OnRecord
//	watermark update   -> shuffle -> operator -> OnTimer
//
// A processor must be deterministic, and keep nothing between calls except in its state
// and timers: an aborted epoch is replayed, and a partition can move to another instance.
// It never reads the wall clock: [KeyContext.Time] and [KeyContext.Watermark] are event
// time, in Unix milliseconds.
//
// Timers fire at the end of an epoch, after all of its records. OnRecord may therefore get a
// record that is later than a timer of its key that has not fired yet, as it always does over
// a file. A step that moves a timer must compare the two times before it deletes the old one.
// The watermark stops while all input is idle, and so do the timers.
//
// # Combining before the shuffle
//
// A step that sends partial results in place of records, as package aggregate does, writes
// its own [pipelines.Combiner] over a [BatchWriter], and passes an [EntryProcessor] to
// [NewOperator].
//
// docs/stored-formats.md describes the batches, keys and values.
package stateful
