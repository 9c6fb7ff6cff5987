package stage

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/plan"
)

// itemsPerWorker keeps a worker busy while its last result waits for the collector.
const itemsPerWorker = 2

// A workItem is one job for one worker: records, shuffle batches, or the end of an epoch.
type workItem struct {
	records []record.Record
	// entry is the index of the operation at which records enter.
	entry                 int
	shuffleBatches        []pipelines.ShuffleBatch
	endsEpoch, inputEnded bool
	// results is closed by the worker after the item's last output.
	results chan *outputBatch
	// forwarded, if not nil, is closed when all of the item has been passed on.
	forwarded chan struct{}
}

// A fusedStage runs neighboring steps that never wait, on every core. Workers take whole
// batches, and one collector passes their results on in order.
type fusedStage struct {
	*Graph
	plan *plan.Stage

	// assigning puts an item in order and in its worker's queue atomically, so that no worker
	// is busy with an item that the collector needs later.
	assigning sync.Mutex
	order     chan *workItem
	queues    []chan *workItem
	turn      atomic.Uint32
	// pins has, if the stage advances watermarks, the worker of each one in this epoch.
	pins map[*record.Watermark]int
	// progress is what the operators have reported. The collector writes it during a drain.
	progress []pipelines.Progress
}

func startFused(g *Graph, s *plan.Stage) *fusedStage {
	workerCount := runtime.GOMAXPROCS(0)
	f := &fusedStage{Graph: g, plan: s, order: make(chan *workItem, itemsPerWorker*workerCount), pins: map[*record.Watermark]int{}}
	for range workerCount {
		queue := make(chan *workItem, cap(f.order))
		f.queues = append(f.queues, queue)
		g.Go(func() error { return newWorker(f, workerCount).serve(queue) })
	}
	g.Go(f.collect)
	if !s.ForDeadLetters {
		g.Depth += cap(f.order)
	}
	return f
}

func (f *fusedStage) submit(records []record.Record) error { return f.submitTo(0, records) }

func (f *fusedStage) submitTo(entry int, records []record.Record) error {
	switch {
	case len(records) == 0:
		recycleRecords(records)
		return nil
	case f.plan.AdvancesWatermarks && f.plan.Operator == nil:
		return f.submitPinned(entry, records)
	default:
		return f.assign(int(f.turn.Add(1)%uint32(len(f.queues))), &workItem{records: records, entry: entry})
	}
}

// submitPinned gives each partition's records to its worker. Only one goroutine calls it.
func (f *fusedStage) submitPinned(entry int, records []record.Record) error {
	for rest := records; len(rest) > 0; {
		watermark, count := rest[0].SourcePartition.Watermark, 1
		for count < len(rest) && rest[count].SourcePartition.Watermark == watermark {
			count++
		}
		worker, pinned := f.pins[watermark]
		if !pinned {
			worker = len(f.pins)
			f.pins[watermark] = worker
		}
		if count == len(records) {
			return f.assign(worker, &workItem{records: records, entry: entry})
		}
		// The worker recycles its slice, so it cannot have a part of this one.
		if err := f.assign(worker, &workItem{records: append(NewRecords(), rest[:count]...), entry: entry}); err != nil {
			return err
		}
		rest = rest[count:]
	}
	recycleRecords(records)
	return nil
}

// assign gives item to a worker. The same number always picks the same worker.
func (f *fusedStage) assign(number int, item *workItem) error {
	item.results = make(chan *outputBatch, 1)
	f.assigning.Lock()
	defer f.assigning.Unlock()
	if err := send(f.Ctx, f.order, item); err != nil {
		return err
	}
	return send(f.Ctx, f.queues[number%len(f.queues)], item)
}

func (f *fusedStage) drain(inputEnded bool) error {
	workerCount := len(f.queues)
	if len(f.Graph.plan.Operators) == 0 {
		workerCount = 1 // none holds anything back, so one marker in the order will do
	}
	forwarded := make(chan struct{})
	for i := range workerCount {
		item := &workItem{endsEpoch: true, inputEnded: inputEnded}
		if i == workerCount-1 {
			item.forwarded = forwarded
		}
		if err := f.assign(i, item); err != nil {
			return err
		}
	}
	_, err := receive(f.Ctx, forwarded)
	clear(f.pins)
	return err
}

func (f *fusedStage) collect() error {
	// What follows a record that halts the task is dropped: it will not be committed.
	halted := false
	for {
		item, err := receive(f.Ctx, f.order)
		if err != nil {
			return err
		}
		for {
			output, err := receive(f.Ctx, item.results)
			if err != nil {
				return err
			}
			if output == nil {
				break
			}
			if !halted {
				if err := f.forwardBatch(output); err != nil {
					return err
				}
				halted = output.failure != nil
			}
		}
		if item.forwarded != nil {
			close(item.forwarded)
		}
	}
}

func (f *fusedStage) forwardBatch(output *outputBatch) error {
	if output.failure != nil {
		if err := f.Errors.Halt(output.failure, f.plan); err != nil {
			return err
		}
	}
	if len(output.progress) > 0 {
		f.progress = append(f.progress, output.progress...)
	}
	if err := f.sendDeadLetters(output.deadLetters); err != nil {
		return err
	}
	if err := f.SendToShuffle(output.shuffleBatches); err != nil {
		return err
	}
	for i, records := range output.records {
		if err := f.stages[f.plan.Outputs[i].Index].submit(records); err != nil {
			return err
		}
	}
	return nil
}
