// Package lookup is the lookup step, and the local store in which it follows a topic.
package lookup

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// Step declares the lookup step.
var Step = pipelines.DefineStep(pipelines.Doc{
	Name: "lookup",
	Text: "Finds a record's row in a topic that serves as a table: the last committed value of each key, unless that is a tombstone. " +
		"Every instance reads all of the topic before its first record, and then follows it.\n\n" +
		"The table is kept in the state directory, so it may be larger than memory, and a restart reads only what is new. " +
		"A record is matched with the current table, whatever the record's time. " +
		"A row whose key is not in `key_format` stops the pipeline; under `text`, that is any binary key.",
	Example: `lookup:
  topic: users
  key: value.user_id
  into: value.user`,
}, newLookup)

type lookupConfig struct {
	Topic string           `yaml:"topic" required:"true" doc:"The topic, which should be compacted."`
	Key   expression.Shape `yaml:"key" doc:"The row's key. Keys are compared as text, with anything else as compact JSON, so 42 finds the key 42. Nil is a miss. Defaults to the record's key."`
	Into  expression.Path  `yaml:"into" doc:"Where the row's value goes. Unset, the record is passed on unchanged, and only on_miss acts."`
	kafka.ReadFormats
	OnMiss string      `yaml:"on_miss" default:"keep" enum:"keep,drop,fail" doc:"What happens to a record that has no row: it is passed on unchanged, is dropped, or is a record error."`
	Memory schema.Size `yaml:"memory" default:"64MiB" min:"1MiB" doc:"The memory for caching the table. Lookups in one topic share one local store, which gets the largest."`
}

type lookup struct {
	lookupConfig
	// findRow returns a row's value, or nil. Any worker may call it.
	findRow func(key []byte) (record.Value, error)
}

func newLookup(b *pipelines.Builder, config *lookupConfig) (pipelines.Step, error) {
	if !client.IsValidTopic(config.Topic) {
		return nil, b.Node.Get("topic").Errorf("%s", client.TopicNameRule)
	}
	if !config.Into.IsSet() && config.OnMiss == "keep" {
		return nil, b.Node.Errorf("this lookup would do nothing: give it into, or on_miss: drop or fail")
	}
	c, err := kafka.GetLookupCluster(b)
	if err != nil {
		return nil, err
	}
	if err := config.Bind(b, c); err != nil {
		return nil, err
	}
	t, values := getOrAddTable(b, c, config), config.Format.Record().ForTopic(config.Topic)
	return &lookup{*config, func(key []byte) (record.Value, error) {
		data, err := t.getRow(key)
		return record.Value{Data: data, Format: values}, err
	}}, nil
}

func (l *lookup) Bind(w *pipelines.Worker, next pipelines.Emit) pipelines.Apply {
	getKey, decode := l.bindKey(w.Scope), l.bindDecode(w.Scope)
	return func(r *record.Record) error {
		var row record.Value
		key, err := getKey(r)
		if key != nil {
			row, err = l.findRow(key)
		}
		switch {
		case err != nil:
			return err
		case row.IsNil() && bytes.Equal(key, r.Key.Data) && isBinary(key) && !l.hasByteKeys():
			return fmt.Errorf("the key to look up %s; set the source's key_format, or the lookup's key_format to bytes", describeBinaryKey(key))
		case row.IsNil() && l.OnMiss == "drop":
			return nil
		case row.IsNil() && l.OnMiss == "fail" && key == nil:
			return errors.New("the key to look up is nil")
		case row.IsNil() && l.OnMiss == "fail":
			return fmt.Errorf("topic %s has no row with the key", l.Topic)
		case !row.IsNil() && l.Into.IsSet():
			if row, err = decode(row); err != nil {
				return err
			}
			if err := l.Into.Set(w.Scope, r, row); err != nil {
				return err
			}
		}
		next(r)
		return nil
	}
}

func (l *lookup) hasByteKeys() bool { return l.KeyFormat.String() == format.Bytes.String() }

// bindKey returns a function that gives a record's key as the table stores it.
func (l *lookup) bindKey(scope *expression.Scope) func(*record.Record) ([]byte, error) {
	asText := format.Text.Encoder(&scope.Arena)
	if l.hasByteKeys() {
		asText = format.Bytes.Encoder(&scope.Arena) // so that a key of the type bytes is not compared as base64
	}
	if !l.Key.IsSet() {
		return func(r *record.Record) ([]byte, error) { return asText(r.Key) }
	}
	key := l.Key.Bind(scope)
	return func(r *record.Record) ([]byte, error) {
		value, err := key.TypedValue(r)
		if err != nil {
			return nil, err
		}
		return asText(value)
	}
}

// bindDecode returns a function that checks a row, so that a bad one is this
// step's error and no later one's.
func (l *lookup) bindDecode(scope *expression.Scope) func(record.Value) (record.Value, error) {
	var scratch []byte
	return func(row record.Value) (_ record.Value, err error) {
		if row.Format == record.JSON {
			if scratch, err = expression.AppendJSON(scratch[:0], row); err != nil {
				return row, fmt.Errorf("the row in topic %s is not JSON; give the lookup the topic's format", l.Topic)
			}
		} else if row, err = row.Decoded(&scope.Arena); err != nil {
			return row, fmt.Errorf("the row in topic %s: %w", l.Topic, err)
		}
		return row, nil
	}
}
