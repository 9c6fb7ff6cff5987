package file

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/file/csv"
	"github.com/pipectl/pipectl/schema"
)

// readFields contains the fields that a pipeline names in a source's values. One
// is false if it is named only behind a step that may have made it.
type readFields map[string]bool

// matchCase gives each column the letter case in which the pipeline reads it. If that is
// ambiguous, it leaves the column unchanged and returns the reason.
func (f readFields) matchCase(header *csv.Header) (err error) {
	for _, field := range slices.Sorted(maps.Keys(f)) {
		alike := func(column string) bool { return strings.EqualFold(column, field) }
		i := slices.IndexFunc(header.Names, alike)
		if i < 0 || slices.Contains(header.Names, field) {
			continue
		}
		var doubt string
		switch column := header.Names[i]; {
		case f[column] && !f[field]:
			continue // a step makes the one of the other
		case !f[field]:
			doubt = "a step before that may make such a field"
		case f[column]:
			doubt = "it reads that spelling too"
		case slices.ContainsFunc(header.Names[i+1:], alike):
			doubt = "so does another column"
		default:
			header.Rename(i, field)
			continue
		}
		err = fmt.Errorf("the pipeline reads the field %q, from which the column %q differs only in letter case, and %s; "+
			"use the same spelling, or name the columns with `columns` and `skip_rows`", field, header.Names[i], doubt)
	}
	return err
}

// fieldsRead follows a value from its source to each sink, by the text of the pipeline's file.
func fieldsRead(p *pipelines.Pipeline, from pipelines.Source) readFields {
	fields := readFields{}
	// trails has one for each node that the source reaches, by its first path there.
	trails := map[*pipelines.Node]fieldTracker{}
	for _, n := range p.Nodes() {
		input := slices.IndexFunc(n.Inputs, func(input *pipelines.Node) bool { return trails[input].fields != nil })
		switch {
		case n.Source == from:
			if trails[n] = (fieldTracker{fields: fields}).past(n.Interceptors...); n.EventTime != nil {
				trails[n].scan(n.EventTime.Written())
			}
		case input < 0:
		case n.Step != nil:
			trails[n] = trails[n.Inputs[input]].past(n)
		default:
			t := trails[n.Inputs[input]]
			if n.When != nil {
				t.scan(n.When.Written())
			}
			t.past(n.Interceptors...).walk(n.Written)
		}
	}
	return fields
}

// A fieldTracker is what the steps so far have done to the source's value.
type fieldTracker struct {
	fields readFields
	// assigned has the fields that were set on every record, and branched those set on some.
	assigned, branched []string
	doubtful, replaced bool
}

func (t fieldTracker) past(steps ...*pipelines.Node) fieldTracker {
	for _, step := range steps {
		switch config, into := step.Written, step.Written.Get("into"); step.Kind {
		case "switch":
			for _, fork := range step.Step.(pipelines.BranchPicker).Forks() {
				if fork.When != nil {
					t.scan(fork.When.Written())
				}
			}
		case "set":
			for _, field := range config.Fields {
				t = t.assign(step, field.Key.Text, t.walk(field.Value))
			}
		case "map", "flat_map", "aggregate":
			t = t.assign(step, "value", t.walk(config) && config.Kind != schema.Mapping)
		case "plugin":
			t.doubtful = true
		default:
			if config.Has("into") {
				rest := slices.DeleteFunc(slices.Clone(config.Fields), func(f schema.Field) bool { return f.Value == into })
				t.walk(&schema.Node{Fields: rest})
				t = t.assign(step, into.Text, false)
			} else {
				t.walk(config)
			}
		}
	}
	return t
}

// assign follows a step that writes to path. fromWhole says that what it writes may keep any field.
func (t fieldTracker) assign(step *pipelines.Node, path string, fromWhole bool) fieldTracker {
	switch m, always := fieldMention.FindStringSubmatch(path), step.Branches.First == 0; {
	case m == nil:
	case m[1]+m[2] != "" && always:
		t.assigned = append(slices.Clip(t.assigned), m[1]+m[2])
	case m[1]+m[2] != "":
		t.branched = append(slices.Clip(t.branched), m[1]+m[2])
	case always && !fromWhole:
		t.replaced = true
	default:
		t.doubtful = true
	}
	return t
}

var fieldMention = regexp.MustCompile(`(?:^|[^.\w])value\b(?:\??\.([\pL\pN_]+)|(?:\?\.)?\[["']([^"']+)["']\])?`)

// scan records the fields that text references, and reports whether it also references the whole value.
func (t fieldTracker) scan(text string) (whole bool) {
	for _, m := range fieldMention.FindAllStringSubmatch(text, -1) {
		if field := m[1] + m[2]; field == "" {
			whole = true
		} else if !t.replaced && !slices.Contains(t.assigned, field) {
			t.fields[field] = t.fields[field] || !t.doubtful && !slices.Contains(t.branched, field)
		}
	}
	return whole
}

// walk is scan for all the text in n.
func (t fieldTracker) walk(n *schema.Node) (whole bool) {
	if n == nil {
		return false
	}
	whole = t.scan(n.Text)
	for _, item := range n.Items {
		whole = t.walk(item) || whole
	}
	for _, field := range n.Fields {
		whole = t.walk(field.Value) || whole
	}
	return whole
}
