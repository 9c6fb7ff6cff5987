package stateful

import (
	"errors"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// ShuffleConfig is embedded in the config of every stateful step.
type ShuffleConfig struct {
	Partitions int `yaml:"partitions" min:"1" max:"1024" doc:"The number of partitions of the shuffle and changelog topics, and so the maximum number of instances that share the state. It is fixed when they are created, at 8 by default."`
}

const (
	// streamStateSize keeps a key's state within what hosted Kafka clusters allow in one record.
	streamStateSize = 7 << 20
	localStateSize  = 256 << 20
)

// GetDefaultMaxStateSize returns the limit on one key's state for the step that b builds.
func GetDefaultMaxStateSize(b *pipelines.Builder) int {
	for _, source := range b.Sources() {
		if p := source.Source.Properties(); !p.Boundedness.Ends() && !p.IsQueue {
			return streamStateSize
		}
	}
	return localStateSize
}

var (
	errNilKey = errors.New("the record has no key; set `by` to the expression to group by")
	errNilBy  = errors.New("by is nil; give it a default with ??, or filter such records out")
)

// A KeyReader finds the key of a record's state. One goroutine uses it.
type KeyReader struct {
	// by is nil when the record's key is used.
	by    *expression.Evaluator
	scope *expression.Scope
}

// NewKeyReader returns a reader of by, or of the record's key if by is nil.
func NewKeyReader(by *expression.Shape, scope *expression.Scope) KeyReader {
	if by == nil {
		return KeyReader{scope: scope}
	}
	return KeyReader{by: by.Bind(scope), scope: scope}
}

// Read returns a key that is not nil, or a record error.
func (k KeyReader) Read(r *record.Record) (record.Value, error) {
	if k.by == nil {
		if r.Key.IsNil() {
			return r.Key, errNilKey
		}
		return decodeKey(r.Key, k.scope)
	}
	key, err := k.by.Key(r)
	if err == nil && key.IsNil() {
		err = errNilBy
	}
	return key, err
}
