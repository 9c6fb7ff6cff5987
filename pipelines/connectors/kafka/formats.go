package kafka

import (
	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/format/registry"
	"github.com/pipectl/pipectl/schema"
)

// ReadFormats says how a topic's records are read. After Bind, each format's
// Record is what marks a key or a value.
type ReadFormats struct {
	Format    registry.Format `yaml:"format" default:"json" doc:"How values are read."`
	KeyFormat registry.Format `yaml:"key_format" default:"text" doc:"How keys are read."`
	Schema    registry.Schema `yaml:"schema" doc:"A local schema, in whose shape values are read. Unset, each has the shape of the registry's schema that it names."`
	KeySchema registry.Schema `yaml:"key_schema" doc:"The same for keys."`
}

// Bind resolves the formats against the schema registry of c.
func (f *ReadFormats) Bind(b *pipelines.Builder, c *Cluster) error {
	r, err := c.config.getRegistry(b)
	if err != nil {
		return err
	}
	return schema.Join(r.Read(b, registry.Value, &f.Format, &f.Schema), r.Read(b, registry.Key, &f.KeyFormat, &f.KeySchema))
}

// writeFormats says how a sink's records are written.
type writeFormats struct {
	Format    registry.Format     `yaml:"format" doc:"How values are written. Unset, an untouched value keeps its bytes, text is written as it is, and anything else as JSON."`
	KeyFormat registry.Format     `yaml:"key_format" doc:"How keys are written, likewise."`
	Schema    registry.SinkSchema `yaml:"schema" doc:"The schema of the values. Unset, it is the latest of the topic's subject in the registry."`
	KeySchema registry.SinkSchema `yaml:"key_schema" doc:"The same for keys."`
}

func (s *sinkConfig) bind(b *pipelines.Builder, c *Cluster) error {
	r, err := c.config.getRegistry(b)
	if err != nil {
		return err
	}
	topic, literal := s.Topic.Literal()
	if !literal {
		topic = ""
	}
	return schema.Join(r.Write(b, registry.Value, &s.Format, &s.Schema, topic), r.Write(b, registry.Key, &s.KeyFormat, &s.KeySchema, topic))
}
