package disk

import "github.com/cockroachdb/pebble/v2"

// stateEnd is above the first byte of every key of a task's state, which the runner stores
// beside the jobs and commits with each Settle.
const stateEnd = ' '

// Database returns the one in which the runner keeps the state.
func (r *reader) Database() *pebble.DB { return r.db.DB }

// CommitLater makes batch part of the next Settle.
func (r *reader) CommitLater(batch *pebble.Batch) error {
	if r.state == nil {
		r.state = r.db.NewBatch()
	}
	return r.state.Apply(batch, nil)
}
