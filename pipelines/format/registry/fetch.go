package registry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

// A schemaKey identifies a schema. An id is unique only within a context of the
// registry, which the registry derives from the subject.
type schemaKey struct {
	subject string
	id      uint32
}

// A fetched schema is one from the registry.
type fetched struct {
	compiled
	dialect *dialect
	// compileErr does not stop an untouched value from being forwarded.
	compileErr error
}

// getContextPrefix returns ":.name:" for a subject in a named context, and otherwise "".
func getContextPrefix(subject string) string {
	if rest, qualified := strings.CutPrefix(subject, ":."); qualified {
		name, _, _ := strings.Cut(rest, ":")
		return ":." + name + ":"
	}
	return ""
}

// qualifySubject puts subject in the context of parent, unless it names its own.
func qualifySubject(subject, parent string) string {
	if getContextPrefix(subject) != "" {
		return subject
	}
	return getContextPrefix(parent) + subject
}

// getByID requests /schemas/ids/ID with a suffix. If the id is not in the subject, as
// when subjects are named after records, it asks for the subject's context alone.
func getByID[T any](ctx context.Context, client *sr.Client, key schemaKey, suffix string) (result T, err error) {
	for _, subject := range slices.Compact([]string{key.subject, getContextPrefix(key.subject)}) {
		err = client.Do(sr.WithParams(ctx, sr.Subject(subject)), http.MethodGet, fmt.Sprintf("/schemas/ids/%d%s", key.id, suffix), nil, &result)
		if status := getStatus(err); status != http.StatusNotFound && status != http.StatusForbidden {
			break
		}
	}
	return result, err
}

// listVersions returns the subjects that have a schema, or none if the registry does not support
// that. Every registry that lists them has /versions; Karapace has no /subjects.
func (r *Registry) listVersions(key schemaKey) ([]sr.SubjectVersion, error) {
	return callWithRetry(r, func(ctx context.Context, client *sr.Client) ([]sr.SubjectVersion, error) {
		versions, err := getByID[[]sr.SubjectVersion](ctx, client, key, "/versions")
		if status := getStatus(err); status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented {
			return nil, nil
		}
		return versions, err
	})
}

// fetchSchema always sends requests; callers cache its result.
func (r *Registry) fetchSchema(key schemaKey) (*fetched, error) {
	s, err := callWithRetry(r, func(ctx context.Context, client *sr.Client) (sr.SubjectSchema, error) {
		return getByID[sr.SubjectSchema](ctx, client, key, "")
	})
	switch {
	case isNotFound(err):
		return nil, fmt.Errorf("the registry has no schema with the id %d", key.id)
	case err != nil:
		return nil, err
	case s.Subject == "" && len(s.References) > 0:
		// Older registries do not report in which context they found the id.
		versions, err := r.listVersions(key)
		if err != nil {
			return nil, err
		}
		if s.Subject = key.subject; len(versions) > 0 {
			s.Subject = qualifySubject(versions[0].Subject, key.subject)
		}
	}
	references, err := r.appendReferences(nil, s, map[sr.SchemaReference]bool{})
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %q %q", s.Type, s.Schema.Schema, references))
	return r.schemas.get(digest, func([sha256.Size]byte) (*fetched, error) {
		f := &fetched{dialect: dialects[slices.IndexFunc(dialects, func(d *dialect) bool { return d.kind == s.Type })]}
		f.compiled, f.compileErr = f.dialect.compile(s.Schema.Schema, references)
		return f, nil
	})
}

// checkUsable returns an error unless s, which has that id, can be read and written with o.
func (s *fetched) checkUsable(o *options, id uint32) error {
	switch {
	case s.dialect != o.dialect:
		return fmt.Errorf("its schema, %d, is of another kind; set `%s: %s`", id, o.part.formatOption, s.dialect.name)
	case s.compileErr != nil:
		return fmt.Errorf("schema %d: %w", id, s.compileErr)
	}
	return nil
}

// appendReferences appends all that s refers to, each after its own references.
func (r *Registry) appendReferences(sources []transcode.Source, s sr.SubjectSchema, seen map[sr.SchemaReference]bool) ([]transcode.Source, error) {
	for _, reference := range s.References {
		if reference.Subject = qualifySubject(reference.Subject, s.Subject); seen[reference] {
			continue
		}
		seen[reference] = true
		found, err := callWithRetry(r, func(ctx context.Context, client *sr.Client) (sr.SubjectSchema, error) {
			return client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
		})
		if err == nil {
			found.Subject = qualifySubject(found.Subject, reference.Subject)
			sources, err = r.appendReferences(sources, found, seen)
		}
		if err != nil {
			return nil, fmt.Errorf("the reference %s: %w", reference.Name, err)
		}
		sources = append(sources, transcode.Source{Name: reference.Name, Text: found.Schema.Schema})
	}
	return sources, nil
}
