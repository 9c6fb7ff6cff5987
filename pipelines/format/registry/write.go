package registry

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/format/protobuf"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
	"github.com/pipectl/pipectl/schema"
)

// SinkSchema is the schema field of something that writes a topic.
type SinkSchema struct {
	Schema
	Version  int  `yaml:"version" min:"1" doc:"Its version, where there is no file. Defaults to the latest."`
	Register bool `yaml:"register" doc:"Add file, and a .proto file's imports, to the registry. Otherwise they must be there already."`
}

// A writer finds the schemas for one part of a sink's records, on any goroutine.
type writer struct {
	options
	config   SinkSchema
	position schema.Position
	// topic is empty if each record names its own.
	topic   string
	targets cache[string, *target]
	// versions contains the schema that an id has in a subject, or nil if it is no version of that.
	versions cache[schemaKey, *fetched]
}

// A target is how one topic is written.
type target struct {
	codec  transcode.Codec
	header []byte
	// subject has the context in which the registry found it.
	subject string
	// schema and id are zero if no registry is used.
	schema *fetched
	id     uint32
	found  time.Time
}

// Write makes f ready for writing a part of a sink's records. topic is empty
// unless it is known now.
func (r *Registry) Write(b *pipelines.Builder, part Part, f *Format, s *SinkSchema, topic string) error {
	if f.dialect == nil {
		if !f.plain.IsSet() && !b.DeadLetter {
			f.foreignRegistries, f.part = r.listForeignRegistries(b.Pipeline), part
		}
		return rejectSchema(b, part)
	}
	o, err := r.check(b, part, f.dialect, &s.Schema)
	at := b.Node.Get(part.schemaOption)
	switch {
	case err != nil:
		return err
	case !o.usesRegistry() && (s.Subject != "" || s.Register):
		return at.Errorf("subject and register need a schema_registry, and neither id nor header: false")
	case s.File == "" && s.Register:
		return at.Get("register").Errorf("register needs a file")
	case s.File != "" && s.Version != 0:
		return at.Get("version").Errorf("give a file or a version, not both")
	}
	f.writer = &writer{options: o, config: *s, position: b.Node.Get(part.formatOption).Position(), topic: topic}
	b.Pipeline.Services = append(b.Pipeline.Services, f.writer)
	return nil
}

// Start finds a missing schema before any record does.
func (w *writer) Start(context.Context, *pipelines.Env) error {
	if w.topic == "" {
		return nil
	}
	if _, err := w.targets.get(w.topic, w.find); err != nil {
		return fmt.Errorf("%s: %w", w.position, err)
	}
	return nil
}

func (*writer) Stop(context.Context, pipelines.StopReason) error { return nil }

// usesLatest reports whether the subject's latest version is written.
func (w *writer) usesLatest() bool { return w.local == nil && w.config.Version == 0 }

func (w *writer) find(topic string) (*target, error) {
	t := &target{subject: w.getSubject(topic), found: time.Now()}
	if !w.usesRegistry() {
		if t.codec = w.local.codec; w.header {
			t.header = buildHeader(w.id, w.local.indexes)
		}
		return t, nil
	}
	if err := w.resolveTarget(t); err != nil {
		return nil, fmt.Errorf("subject %s: %w", t.subject, err)
	}
	return t, nil
}

func buildHeader(id uint32, indexes []byte) []byte {
	return slices.Concat(binary.BigEndian.AppendUint32([]byte{0}, id), indexes)
}

// resolveTarget fills in t from the registry.
func (w *writer) resolveTarget(t *target) error {
	version, err := w.findVersion(t.subject)
	if err != nil {
		return err
	}
	t.subject, t.id = qualifySubject(t.subject, version.Subject), uint32(version.ID)
	if t.schema, err = w.registry.fetchSchema(schemaKey{t.subject, t.id}); err != nil {
		return err
	}
	if err := t.schema.checkUsable(&w.options, t.id); err != nil {
		return err
	}
	// Readers count messages in the registry's text, which may order them differently from the file.
	message := w.config.Message
	if w.local != nil && w.dialect == protobufDialect {
		message = w.local.codec.(*protobuf.Message).Name()
	}
	codec, indexes, err := t.schema.Named(message)
	if w.local != nil {
		codec = w.local.codec
	}
	if json, ok := codec.(*jsonCodec); ok {
		_, err = json.schema()
	}
	t.codec, t.header = codec, buildHeader(t.id, indexes)
	return err
}

func (w *writer) findVersion(subject string) (sr.SubjectSchema, error) {
	if w.local != nil {
		return w.registerSchema(subject, w.local.name)
	}
	const latest = -1
	version, err := callWithRetry(w.registry, func(ctx context.Context, client *sr.Client) (sr.SubjectSchema, error) {
		return client.SchemaByVersion(ctx, subject, cmp.Or(w.config.Version, latest))
	})
	if isNotFound(err) && w.usesLatest() {
		err = fmt.Errorf("the registry does not have it; name another with %[1]s: {subject: NAME}, or add one with %[1]s: {file: PATH, register: true}", w.part.schemaOption)
	}
	return version, err
}

// registerSchema looks a local file up, or registers it. An import's subject is its
// path, as with Confluent's clients, in the context of the schema that imports it.
func (w *writer) registerSchema(subject, name string) (sr.SubjectSchema, error) {
	s := sr.Schema{Schema: w.local.texts[name], Type: w.dialect.kind}
	for _, path := range w.local.imports[name] {
		imported, err := w.registerSchema(qualifySubject(path, subject), path)
		if err != nil {
			return imported, err
		}
		s.References = append(s.References, sr.SchemaReference{Name: path, Subject: path, Version: imported.Version})
	}
	// Looking first needs no right to write, once the schema is there.
	known, err := callWithRetry(w.registry, func(ctx context.Context, client *sr.Client) (sr.SubjectSchema, error) {
		return client.LookupSchema(ctx, subject, s)
	})
	switch {
	case !isNotFound(err):
		return known, err
	case !w.config.Register:
		return known, fmt.Errorf("%s is not registered; `register: true` adds it", name)
	}
	return callWithRetry(w.registry, func(ctx context.Context, client *sr.Client) (sr.SubjectSchema, error) {
		return client.CreateSchema(ctx, subject, s)
	})
}

// fetchVersion returns nil unless the id is that of a version of the subject.
func (w *writer) fetchVersion(key schemaKey) (*fetched, error) {
	versions, err := w.registry.listVersions(key)
	if !slices.ContainsFunc(versions, func(v sr.SubjectVersion) bool { return qualifySubject(v.Subject, key.subject) == key.subject }) {
		return nil, err
	}
	return w.registry.fetchSchema(key)
}
