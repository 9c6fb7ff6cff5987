package main

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pipectl/pipectl/schema"
)

const textWidth = 80

// formatIndex lists every article with its first sentence.
func formatIndex(all []referencePage) string {
	const nameWidth = 19
	var out strings.Builder
	for _, group := range referenceGroups {
		fmt.Fprintf(&out, "%s%ss:\n", strings.ToUpper(group[:1]), group[1:])
		for _, a := range all {
			if a.group == group {
				fmt.Fprintf(&out, "%-*s%s", nameWidth, "  "+a.Name, wrapText(a.Summary(), nameWidth)[nameWidth:])
			}
		}
		out.WriteString("\n")
	}
	return out.String() + "\"pipectl explain NAME\" shows the fields of one, and an example.\n"
}

func (a referencePage) text() string {
	parts := []string{fmt.Sprintf("%s (%s)\n", a.Name, a.group)}
	for paragraph := range strings.SplitSeq(a.Doc+"\n\n"+a.Takes, "\n\n") {
		if paragraph = strings.TrimSpace(paragraph); strings.HasPrefix(paragraph, "|") {
			parts = append(parts, convertTableToList(paragraph))
		} else if paragraph != "" {
			parts = append(parts, wrapText(paragraph, 2))
		}
	}
	var fields string
	for _, f := range a.Fields {
		fields += wrapText(f.Path+": "+formatFieldSignature(f), 2) + wrapText(f.Doc, 6)
	}
	if fields != "" {
		parts = append(parts, "Fields:\n"+fields)
	}
	if a.Example != "" {
		parts = append(parts, "Example:\n  "+strings.ReplaceAll(strings.Trim(a.Example, "\n"), "\n", "\n  ")+"\n")
	}
	return strings.Join(parts, "\n")
}

func formatFieldSignature(f schema.FieldDoc) string {
	switch f.Default {
	case "":
		return f.Type
	case "required":
		return f.Type + " (required)"
	default:
		return f.Type + " (default " + f.Default + ")"
	}
}

// convertTableToList sets each row of a Markdown table as fields are set.
func convertTableToList(table string) (list string) {
	const headerRows = 2
	for i, row := range strings.Split(table, "\n") {
		if name, rest, _ := strings.Cut(strings.Trim(row, "| "), " | "); i >= headerRows {
			list += wrapText(name, 2) + wrapText(strings.ReplaceAll(rest, " | ", "; "), 6)
		}
	}
	return list
}

var markdownLink = regexp.MustCompile(`\[[^\]]+\]\([^)]+\)`)

// wrapText sets a paragraph of Markdown as indented lines of plain text.
func wrapText(markdown string, indent int) string {
	text := markdownLink.ReplaceAllStringFunc(markdown, func(link string) string {
		return strings.NewReplacer("[", "", "](../", " (docs/", "](", " (").Replace(link)
	})
	var lines []string
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, "`", "")) {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+word) < textWidth {
			lines[last] += " " + word
		} else {
			lines = append(lines, strings.Repeat(" ", indent)+word)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}
