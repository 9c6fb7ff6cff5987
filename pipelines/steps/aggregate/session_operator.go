package aggregate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
)

// A session takes at most sessionBytes in its key's list. The list may be as large
// as a state, or minSessionListBytes, which a changelog takes whatever max_state_size is.
const (
	sessionBytes        = 16
	minSessionListBytes = 512 << 10
)

// sessionKeyBytes estimates the memory of a key's session index.
const sessionKeyBytes = 256

// A sessionOperator stores each session as a windowOperator stores a window, and
// for each key a list of its sessions, by which a record finds the adjacent ones.
type sessionOperator struct {
	*windowOperator
	byKey   map[string]*sessions
	touched []*sessions
}

// sessions are the open ones of one key.
type sessions struct {
	key       record.Value
	partition *stateful.Partition
	open      sessionIndex
	// rows are those of the sessions that the epoch has touched, closed or not.
	rows []int
	// replaced were in the store, and have since grown or merged.
	replaced []replaced
}

type session struct {
	record.Window
	// row is scratchRow until the state is loaded.
	row    int
	stored bool
}

type replaced struct {
	record.Window
	by record.Position
}

func (o *sessionOperator) ProcessEntry(ctx context.Context, p *stateful.Partition, e *stateful.Entry) error {
	if e.Window.End < p.Watermark() {
		return o.rejectLateEntry(p, e)
	}
	s, err := o.loadSessions(e.Key, p)
	if err != nil {
		return err
	}
	// A list keeps closed sessions until it is written again.
	s.open.removeWhile(func(current session) bool { return o.step.getFireTime(current.Window) <= p.Watermark() })
	found, parts := s.open.find(e.Window.Start-o.step.gap, e.Window.End+o.step.gap)
	for i := range parts {
		if err := o.loadSession(s, &parts[i]); err != nil {
			return err
		}
	}
	if maxCount := max(int(o.MaxStateSize), minSessionListBytes) / sessionBytes; len(parts) == 0 && s.open.size >= maxCount {
		return o.rejectEntry(e, fmt.Errorf("the key has %d open sessions, the maximum that max_state_size (%s) allows", maxCount, o.MaxStateSize))
	}
	if len(parts) > 1 && !o.fitInOneState(parts, e) {
		return o.rejectEntry(e, o.newStateSizeError())
	}
	if err := o.mergeSessions(s, found, parts, e); err != nil || !o.isFull() {
		return err
	}
	return o.Flush(ctx)
}

// fitInOneState reports whether one state can hold e and some sessions. The size of
// a row grows with every entry, so it is measured before an entry is rejected.
func (o *sessionOperator) fitInOneState(parts []session, e *stateful.Entry) bool {
	freeBytes := int(o.MaxStateSize) - len(e.Key.Data) - len(e.Payload)
	estimatedSize := 0
	for _, part := range parts {
		estimatedSize += int(o.table.rows[part.row].size)
	}
	if estimatedSize <= freeBytes {
		return true
	}
	o.state = o.state[:0]
	for _, part := range parts {
		o.state = o.table.encode(o.state, part.row)
	}
	return len(o.state) <= freeBytes
}

// mergeSessions makes one session of e and parts, in the row of the largest.
func (o *sessionOperator) mergeSessions(s *sessions, found indexRange, parts []session, e *stateful.Entry) error {
	joined := session{Window: e.Window}
	if len(parts) > 0 {
		joined = slices.MaxFunc(parts, func(a, b session) int { return cmp.Compare(o.table.rows[a.row].size, o.table.rows[b.row].size) })
		joined.Window = coverWindows(coverWindows(parts[0].Window, parts[len(parts)-1].Window), e.Window)
	} else {
		joined.row = o.addRow(s)
		o.locations = append(o.locations, rowLocation{partition: s.partition})
		o.setRowSize(joined.row, rowBytes+len(s.key.Data))
	}
	if merged, err := o.mergeEntry(joined.row, e); !merged {
		return err
	}
	for _, old := range parts {
		if old.Window == joined.Window {
			continue
		}
		if joined.stored = false; old.stored {
			s.replaced = append(s.replaced, replaced{old.Window, e.Record.Position})
		}
		if o.Emit == emitEvery {
			o.retract(s.key, replaced{old.Window, e.Record.Position})
		}
		if old.row != joined.row {
			if err := o.mergeRows(old.row, joined.row); err != nil {
				return err
			}
		}
	}
	o.locations[joined.row].window = joined.Window
	s.open.replace(found, joined)
	if o.Emit == emitEvery {
		o.emitRow(joined.row, s.key, joined.Window, e.Record.Headers)
	}
	return nil
}

// mergeRows moves one row's state into another.
func (o *sessionOperator) mergeRows(from, into int) error {
	t := o.table
	o.state = t.encode(o.state[:0], from)
	o.setRowSize(into, int(t.rows[into].size)+len(o.state))
	if o.Emit != emitEvery {
		t.rows[into].updatePosition(t.rows[from].position)
	}
	t.clear(from)
	o.setRowSize(from, rowBytes)
	t.rows[from].records = 0
	return t.merge(into, o.state, &o.reader)
}

// addRow returns a row that is not in the table's index.
func (o *sessionOperator) addRow(s *sessions) int {
	n := len(o.table.rows)
	o.table.grow(record.Value{}, keyHead{})
	s.rows = append(s.rows, n)
	return n
}

func (o *sessionOperator) retract(key record.Value, old replaced) {
	o.out = record.Record{Key: key, Timestamp: old.End, Position: old.by}
	o.emitResult(old.Window)
}
