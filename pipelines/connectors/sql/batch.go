package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pipectl/pipectl/pipelines"
)

var errStaleLayout = errors.New("the table's columns changed during the write")

// A batchWriter writes each call as one transaction.
type batchWriter struct {
	sinks   sinkGroup
	encoder *encoder
	// pools has one for each sink. Sinks that can share a connection have the same.
	pools []*pool
	// layouts has one for each sink with a record in this call, and nil for the others.
	layouts []*layout
}

// writeCall writes the leading records that share a connection. The engine sends the rest again.
func (w *batchWriter) writeCall(ctx context.Context, whole *pipelines.Call) error {
	call, p := *whole, w.pools[whole.SinkIndexes[0]]
	var timeout time.Duration
	for i, index := range call.SinkIndexes {
		if w.pools[index] != p {
			call.Records, call.SinkIndexes = call.Records[:i], call.SinkIndexes[:i]
			break
		}
		timeout = max(timeout, w.sinks[index].Timeout)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for _, s := range w.sinks {
		if err := s.runInit(ctx, timeout); err != nil {
			return err
		}
	}
	err := w.writeBatch(ctx, p, &call, timeout)
	if errors.Is(err, errStaleLayout) {
		clear(call.Results)
		err = w.writeBatch(ctx, p, &call, timeout)
	}
	return err
}

// writeBatch returns marked errors.
func (w *batchWriter) writeBatch(ctx context.Context, p *pool, call *pipelines.Call, timeout time.Duration) error {
	s, err := p.take(ctx, timeout)
	if err != nil {
		return err
	}
	layouts, err := w.loadLayouts(ctx, s, call)
	if err != nil {
		s.close()
		return err
	}
	if err = w.commitRows(ctx, s, call, layouts); err == nil {
		p.put(s)
		return nil
	}
	isRolledBack := s.exec(ctx, "ROLLBACK") == nil
	if errors.Is(err, errStaleLayout) || isRolledBack && errors.Is(s.checkLayouts(ctx, layouts), errStaleLayout) {
		s.close()
		p.close() // the idle sessions are stale too
		return pipelines.Outage(fmt.Errorf("%s: %w", p.database, errStaleLayout))
	}
	if err = classifyWriteError(p.database, layouts[0], err); isRolledBack && pipelines.ClassOf(err) == pipelines.Unclassified {
		p.put(s)
	} else {
		s.close()
	}
	return err
}

// loadLayouts sets w.layouts, and returns those that are not nil.
func (w *batchWriter) loadLayouts(ctx context.Context, s *session, call *pipelines.Call) (layouts []*layout, err error) {
	clear(w.layouts)
	for _, index := range call.SinkIndexes {
		if w.layouts[index] == nil {
			if w.layouts[index], err = s.getLayout(ctx, w.sinks[index]); err != nil {
				return nil, err
			}
			layouts = append(layouts, w.layouts[index])
		}
	}
	return layouts, nil
}

// commitRows leaves the transaction open after an error.
func (w *batchWriter) commitRows(ctx context.Context, s *session, call *pipelines.Call, layouts []*layout) error {
	if err := s.begin(ctx); err != nil {
		return err
	}
	if err := w.writeRows(ctx, s, call, layouts); err != nil {
		return err
	}
	// Only now do the transaction's locks keep ALTER TABLE out.
	if err := s.checkLayouts(ctx, layouts); err != nil {
		return err
	}
	return s.exec(ctx, "COMMIT")
}

func (w *batchWriter) writeRows(ctx context.Context, s *session, call *pipelines.Call, layouts []*layout) error {
	chunks := w.encoder.chunks(call, w.layouts)
	if len(layouts) == 1 {
		return s.write(ctx, chunks, layouts[0])
	}
	runs := regroupRows(chunks, layouts)
	if len(runs) > 2*len(layouts) { // short runs share round trips, which a COPY for each would not
		return s.write(ctx, slices.Chunk(slices.Concat(runs...), chunkRows), nil)
	}
	for _, rows := range runs {
		if err := s.write(ctx, slices.Chunk(rows, chunkRows), rows[0].layout); err != nil {
			return err
		}
	}
	return nil
}
