package aggregate

import (
	"context"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
	"github.com/pipectl/pipectl/pipelines/wire"
)

func (o *sessionOperator) loadSession(s *sessions, current *session) error {
	if current.row != scratchRow {
		return nil
	}
	current.row = o.addRow(s)
	return o.loadRow(current.row, rowLocation{partition: s.partition, window: current.Window}, o.getTimerKey(current.Window, s.key))
}

func (o *sessionOperator) getListKey(key []byte) []byte {
	o.scratch = append(append(o.scratch[:0], stateful.IndexPrefix), key...)
	return o.scratch
}

// readList returns a reader at the latest of key's sessions.
func (o *sessionOperator) readList(key []byte, store pipelines.Store) (wire.Reader, error) {
	list, err := store.Get(o.getListKey(key))
	if list != nil && err == nil {
		list, err = o.header.Strip(list)
	}
	return wire.NewReader(list), err
}

func (o *sessionOperator) loadSessions(key record.Value, p *stateful.Partition) (*sessions, error) {
	if s := o.byKey[string(key.Data)]; s != nil {
		return s, nil
	}
	src, err := o.readList(key.Data, p.Store)
	if err != nil {
		return nil, err
	}
	s := &sessions{key: record.Value{Data: o.table.arena.Copy(key.Data), Format: key.Format}, partition: p}
	var stored []session
	for src.More() {
		stored = append(stored, session{Window: stateful.ReadWindow(&src), stored: true})
	}
	slices.Reverse(stored)
	s.open = newSessionIndex(stored)
	o.byKey[string(key.Data)], o.touched = s, append(o.touched, s)
	return s, src.Err()
}

func (o *sessionOperator) Flush(ctx context.Context) error {
	for _, s := range o.touched {
		if err := o.flushKey(ctx, s); err != nil {
			return err
		}
	}
	o.dropRows()
	clear(o.byKey)
	clear(o.touched)
	o.touched = o.touched[:0]
	return nil
}

func (o *sessionOperator) flushKey(ctx context.Context, s *sessions) error {
	for _, old := range s.replaced {
		if err := s.partition.PutTimer(ctx, o.step.getFireTime(old.Window), s.key.Data, nil); err != nil {
			return err
		}
		if o.Emit == emitUpdates {
			o.retract(s.key, old)
		}
	}
	for _, n := range s.rows {
		if o.table.rows[n].records > 0 {
			if err := o.storeRow(ctx, n, s.key); err != nil {
				return err
			}
		}
	}
	changed := false
	o.state = o.header.Append(o.state[:0])
	for current := range s.open.backward {
		o.state, changed = stateful.AppendWindow(o.state, current.Window), changed || !current.stored
	}
	if !changed {
		return nil
	}
	return s.partition.Store.Put(ctx, o.getListKey(s.key.Data), o.state)
}

// FireTimer deletes a key's list with the last session in it.
func (o *sessionOperator) FireTimer(ctx context.Context, p *stateful.Partition, timer stateful.Timer) error {
	if err := o.windowOperator.FireTimer(ctx, p, timer); err != nil {
		return err
	}
	src, err := o.readList(timer.Key, p.Store)
	if err != nil || !src.More() || o.step.getFireTime(stateful.ReadWindow(&src)) > p.Watermark() {
		return err
	}
	return p.Store.Put(ctx, o.getListKey(timer.Key), nil)
}
