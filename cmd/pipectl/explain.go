package main

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/schema"
)

func newExplainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explain [[source|step|sink] NAME[.FIELD]]",
		Short: "Show the reference of a source, step, sink or top-level key",
		Long: `Show the reference of a source, step, sink or top-level key, or of one of its
fields. With no name, list them all.`,
		Example: "  pipectl explain aggregate\n  pipectl explain sink kafka\n  pipectl explain http.auth",
		Args:    cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			all, err := listReferencePages()
			if err != nil {
				return err
			}
			if len(args) == 0 {
				return printOut(cmd, []byte(formatIndex(all)))
			}
			found, err := findReferencePages(all, args)
			if err != nil {
				return badInputError{err}
			}
			var texts []string
			for _, a := range found {
				texts = append(texts, a.text())
			}
			return printOut(cmd, []byte(strings.Join(texts, "\n")))
		},
		ValidArgsFunction: completeReferencePage,
	}
}

// keyGroup contains the sections, and the other top-level keys.
const keyGroup = "top-level key"

var referenceGroups = []string{keyGroup, pipelines.SourceGroup, pipelines.StepGroup, pipelines.SinkGroup}

// A referencePage is the output of explain for one name.
type referencePage struct {
	group string
	schema.Variant
	schema.Manual
}

func listReferencePages() (all []referencePage, err error) {
	add := func(group string, v schema.Variant) {
		manual, manualErr := schema.ManualOf(v.Config)
		all, err = append(all, referencePage{group, v, manual}), schema.Join(err, manualErr)
	}
	file, err := schema.ManualOf(reflect.TypeFor[config.Pipeline]())
	for field := range reflect.TypeFor[config.Pipeline]().Fields() {
		name := field.Tag.Get("yaml")
		if i := slices.IndexFunc(file.Fields, func(f schema.FieldDoc) bool { return f.Path == name }); i >= 0 {
			add(keyGroup, schema.Variant{Name: name, Doc: field.Tag.Get("doc"), Config: field.Type, Example: keyExamples[name]})
			all[len(all)-1].Takes = "Takes: " + formatFieldSignature(file.Fields[i]) + "."
		}
	}
	for _, v := range catalog[pipelines.SectionGroup] {
		add(keyGroup, v)
	}
	for _, group := range referenceGroups[1:] {
		for _, v := range catalog[group] {
			v.Example = formatNestedExample(group, v)
			add(group, v)
		}
	}
	return all, err
}

var keyExamples = map[string]string{
	"dead_letter": "dead_letter:\n  file: {path: failed.jsonl}",
	"tests": `tests:
  - name: only paid orders go on
    input:
      - value: {id: 1, status: paid}
      - value: {id: 2, status: open}
    expect:
      - value: {id: 1, status: paid}`,
}

// listKeys maps each group of components to its top-level list.
var listKeys = map[string]string{
	pipelines.SourceGroup: "sources",
	pipelines.StepGroup:   "steps",
	pipelines.SinkGroup:   "sinks",
}

// formatNestedExample puts a component's example under its top-level key.
func formatNestedExample(group string, v schema.Variant) string {
	example := strings.Trim(v.Example, "\n")
	if key, inList := listKeys[group]; inList && strings.HasPrefix(example, v.Name+":") {
		return key + ":\n  - " + strings.ReplaceAll(example, "\n", "\n    ")
	}
	return example
}

// findReferencePages takes a name, or a group and a name in either order.
func findReferencePages(all []referencePage, args []string) (found []referencePage, err error) {
	if len(args) == 2 {
		if listKeys[args[0]] == "" {
			args = []string{args[1], args[0]}
		}
		if listKeys[args[0]] == "" {
			return nil, fmt.Errorf("explain takes one name, which source, step or sink may come before; a field is written %s.%s", args[1], args[0])
		}
		all = slices.DeleteFunc(all, func(a referencePage) bool { return a.group != args[0] })
	}
	name, field, _ := strings.Cut(args[len(args)-1], ".")
	var names, fields []string
	for _, a := range all {
		if names = append(names, a.Name); a.Name != name {
			continue
		}
		for _, f := range a.Fields {
			fields = append(fields, getPlainPath(f))
		}
		if a = a.narrowToField(field); field == "" || len(a.Fields) > 0 {
			found = append(found, a)
		}
	}
	if !slices.Contains(names, name) {
		for _, a := range all {
			if a = a.narrowToField(args[len(args)-1]); name != "" && len(a.Fields) > 0 {
				found = append(found, a) // a field without its component, such as event_time
			}
		}
	}
	switch {
	case len(found) > 0:
		return found, nil
	case slices.Contains(names, name):
		return nil, fmt.Errorf("%s has no field %q%s", name, field, schema.Suggest(field, fields))
	default:
		return nil, fmt.Errorf("nothing is named %q%s", name, cmp.Or(schema.Suggest(name, names), `; "pipectl explain" lists all names`))
	}
}

// narrowToField keeps only a field and those inside it, unless field is empty.
func (a referencePage) narrowToField(field string) referencePage {
	if field != "" {
		a.Doc, a.Takes, a.Example = "", "", ""
		a.Fields = slices.DeleteFunc(slices.Clone(a.Fields), func(f schema.FieldDoc) bool { return !strings.HasPrefix(getPlainPath(f)+".", field+".") })
	}
	return a
}

// getPlainPath omits the brackets, which a shell would not pass.
func getPlainPath(f schema.FieldDoc) string { return strings.ReplaceAll(f.Path, "[]", "") }

func completeReferencePage(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	all, _ := listReferencePages()
	for _, a := range all {
		if len(args) == 0 || len(args) == 1 && args[0] == a.group {
			names = append(names, a.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}
