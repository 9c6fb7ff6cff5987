package file

import (
	"io/fs"
	"os"

	"github.com/pipectl/pipectl/pipelines"
)

// shared returns the process's one T.
func shared[T any](env *pipelines.Env) *T {
	value, _ := pipelines.Shared(env.Process, func() (*T, error) { return new(T), nil })
	return value
}

// statStream describes the file behind a standard stream, or returns nil.
func statStream(stream any) fs.FileInfo {
	if file, ok := stream.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			return info
		}
	}
	return nil
}

// isInput reports whether a source of p reads file, which may be nil. A sink
// that appended to it would feed its pipeline until the disk was full.
func isInput(p *pipelines.Pipeline, file fs.FileInfo) bool {
	if file == nil || !file.Mode().IsRegular() {
		return false
	}
	for _, placed := range p.Sources {
		if s, ok := placed.Source.(interface{ reads(fs.FileInfo) bool }); ok && s.reads(file) {
			return true
		}
	}
	return false
}
