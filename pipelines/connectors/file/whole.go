package file

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/format"
	"github.com/pipectl/pipectl/pipelines/record"
)

// maxConcurrentFiles is how many whole files are synced side by side, so that they share the disk's work.
const maxConcurrentFiles = 32

// A wholeWriter makes a file of each record.
type wholeWriter struct{ *fileWriter }

func (w wholeWriter) Encoder(ctx context.Context, worker *pipelines.Worker) pipelines.Apply {
	asBytes := format.Bytes.Encoder(&worker.Scope.Arena)
	encode := func(r *record.Record) (err error) {
		if r.Value.IsNil() {
			return errors.New("a tombstone has no bytes to make a file of")
		}
		if r.Value.Format.Type == record.Bytes {
			r.Value.Data, err = asBytes(r.Value)
		}
		r.Value = r.Value.WithoutTypes(&worker.Scope.Arena)
		return err
	}
	if w.style.envelope {
		encode = w.fileWriter.Encoder(ctx, worker)
	}
	return func(r *record.Record) error {
		// The name comes from the record, so a directory or an input at that path is a record
		// error. A missing permission is not, and stops the pipeline in Write.
		if err := w.files.check(w.resolve(r.Target)); err != nil && !errors.Is(err, os.ErrPermission) {
			return newWriteError("the record's file", err)
		}
		return encode(r)
	}
}

// Write returns when the files are renamed. Of the records for one path, it writes only the last.
func (w wholeWriter) Write(_ context.Context, records []record.Record) error {
	for share := range slices.Chunk(records, maxConcurrentFiles) {
		contents := map[string][]byte{}
		for i := range share {
			contents[canonical(w.resolve(share[i].Target))] = share[i].Value.Data
		}
		if err := w.files.put(contents); err != nil {
			return err
		}
	}
	return nil
}

// put gives each canonical path its content. A reader, or a crash, finds the old
// file or the new one, and never a part.
func (p *filePool) put(contents map[string][]byte) error {
	written := &temporaryFiles{manifestDirectory: p.pattern.baseDirectory}
	defer written.removeAll()
	var writing sync.WaitGroup
	errs := make([]error, len(contents))
	for i, path := range slices.Collect(maps.Keys(contents)) {
		file, err := p.openTemporary(written, path)
		if err != nil {
			errs[i] = newWriteError(path, err)
			break
		}
		writing.Go(func() {
			_, err := file.Write(contents[path])
			errs[i] = newWriteError(path, cmp.Or(err, file.Sync(), file.Close()))
		})
	}
	writing.Wait()
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	return written.renameAll()
}

func (p *filePool) openTemporary(files *temporaryFiles, path string) (*os.File, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.markDirectoryDirty(filepath.Dir(path))
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return files.open(path)
}
