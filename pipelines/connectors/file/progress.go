package file

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines/metrics"
)

// A countedFile adds up the bytes that are read from it, before any decompression.
type countedFile struct {
	io.ReadCloser
	read *atomic.Int64
}

func (f countedFile) Read(data []byte) (int, error) {
	n, err := f.ReadCloser.Read(data)
	f.read.Add(int64(n))
	return n, err
}

func (s *source) ReportMetrics(_ context.Context, report metrics.Report) {
	var size int64
	for _, file := range s.files {
		size += file.Size()
	}
	report(metrics.FileBytes, float64(size), s.id)
	report(metrics.FileBytesRead, float64(s.read.Load()), s.id)
}
