package registry

import (
	"bytes"
	"fmt"
	"time"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// latestVersionTTL is how long a value that does not fit is rejected without asking
// whether its subject has a newer version.
const latestVersionTTL = time.Second

// A route is where an untouched value comes from and goes to.
type route struct {
	source *record.Format
	id     uint32
	target *target
}

// An encoder is one goroutine's part of a writer.
type encoder struct {
	*writer
	arena      *record.Arena
	json, wire []byte
	// lastForwarded spares the lookups while untouched values keep their source, id and target.
	lastForwarded route
}

func (e *encoder) encode(topic string, v record.Value) ([]byte, error) {
	if v.IsNil() {
		return nil, nil
	}
	t, err := e.targets.get(topic, e.find)
	if err != nil {
		return nil, err
	}
	if v.Format.Decode != nil {
		if fits, err := e.isValidUnchanged(v, t); fits || err != nil {
			return v.Data, err
		}
	}
	if cap(e.json)+cap(e.wire) > keptBuffer {
		e.json, e.wire = nil, nil
	}
	if v, err = v.Decoded(e.arena); err != nil {
		return nil, err
	}
	if e.json, err = expression.AppendTypedJSON(e.json[:0], v); err != nil {
		return nil, err
	}
	if err = e.write(t); err != nil && e.usesLatest() {
		if t, err = e.targets.refresh(topic, func(t *target) bool { return time.Since(t.found) < latestVersionTTL }, e.find); err != nil {
			return nil, err
		}
		err = e.write(t)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the %s as %s: %w", e.part.name, e.dialect.name, err)
	}
	return e.arena.Copy(e.wire), nil
}

func (e *encoder) write(t *target) (err error) {
	e.wire, err = t.codec.AppendWire(append(e.wire[:0], t.header...), e.json)
	return err
}

// isValidUnchanged reports whether v is untouched, and has a schema that the topic's readers expect.
func (e *encoder) isValidUnchanged(v record.Value, t *target) (bool, error) {
	id, _, hasHeader := splitHeader(v.Data)
	current := route{v.Format, id, t}
	if hasHeader && current == e.lastForwarded && (e.acceptsAnyVersion() || bytes.HasPrefix(v.Data, t.header)) {
		return true, nil
	}
	from := e.registry.readers.entries()[v.Format]
	switch {
	case from == nil || from.dialect != e.dialect || from.header != e.header:
		return false, nil
	case !e.usesRegistry() || !from.usesRegistry():
		return from.digest == e.digest && bytes.HasPrefix(v.Data, t.header), nil
	case !hasHeader || !e.acceptsAnyVersion() && !bytes.HasPrefix(v.Data, t.header):
		return false, nil
	}
	// The id may mean another schema in the target's context than in the source's.
	actual, err := from.schemas.get(id, from.fetchSchema)
	if err != nil {
		return false, fmt.Errorf("cannot read the %s as %s: %w", from.part.name, from.dialect.name, err)
	}
	expected := t.schema
	if id != t.id {
		expected, err = e.versions.get(schemaKey{t.subject, id}, e.fetchVersion)
	}
	if actual == expected {
		e.lastForwarded = current
	}
	return actual == expected, err
}

// acceptsAnyVersion reports whether an untouched value may have any version of the subject, and any of its messages.
func (w *writer) acceptsAnyVersion() bool { return w.usesLatest() && w.config.Message == "" }
