package pipelines

import (
	"context"

	"github.com/pipectl/pipectl/pipelines/record"
)

// An Observer is an interceptor that is notified of outcomes.
type Observer interface {
	// Observe may be called by several goroutines, and does not keep the slice.
	// Its error is logged and counted, and stops nothing.
	Observe(ctx context.Context, outcomes []Outcome) error
}

// An Outcome is how an attempt to write a record ended, or, at a source, how an
// attempt to commit a position did.
type Outcome struct {
	// Position is the record's, or at a source that of the last one committed.
	record.Position
	// Target is the sink's destination, or the source's topic or path.
	Target string
	// Metadata is where the record was written, or at a source the position of the
	// next record to be read.
	Metadata WriteMetadata
	Err      error
}

// A WriteMetadata is a position in a topic. Its fields are -1 where there is no such thing.
type WriteMetadata struct {
	Partition int32
	Offset    int64
}

// NoWriteMetadata is the metadata of a failure, or of a sink that has no offsets.
var NoWriteMetadata = WriteMetadata{-1, -1}
