package file

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/schema"
)

// A fileFormat is a format that a file can have. int64 is not one: its bytes
// may contain a line break.
type fileFormat string

const (
	formatJSON  fileFormat = "json"
	formatJSONL fileFormat = "jsonl"
	formatCSV   fileFormat = "csv"
	formatTSV   fileFormat = "tsv"
	formatText  fileFormat = "text"
	formatBytes fileFormat = "bytes"
)

func (f fileFormat) isJSON() bool  { return f == formatJSON || f == formatJSONL }
func (f fileFormat) isTable() bool { return f == formatCSV || f == formatTSV }

// orByExtension returns f if it is set, and else the format of the path's extension.
func (f fileFormat) orByExtension(path string) fileFormat {
	if f != "" {
		return f
	}
	switch extension := lowerExtension(trimCompression(path)); extension {
	case ".ndjson":
		return formatJSONL
	case ".json", ".jsonl", ".csv", ".tsv":
		return fileFormat(extension[1:])
	default:
		return formatText
	}
}

// trimCompression removes the extension of a compression that can be read.
func trimCompression(path string) string {
	if findDecompressor(path) == nil {
		return path
	}
	return strings.TrimSuffix(path, filepath.Ext(path))
}

// isMarkup reports whether the extension of path names a text format that JSON Lines is not.
func isMarkup(path string) bool {
	return slices.Contains([]string{".xml", ".html", ".htm", ".yaml", ".yml", ".toml"}, lowerExtension(path))
}

// rejectOptions fails if any of the options, which are for tables, is given.
func rejectOptions(config *schema.Node, options ...string) error {
	for _, option := range options {
		if config.Has(option) {
			return config.Get(option).Errorf("%s applies only to a table; set `format: csv`, or omit it", option)
		}
	}
	return nil
}

// A separator is the delimiter between the cells of a row, or 0 if unset.
type separator byte

// UnmarshalNode takes one character that no number holds.
func (s *separator) UnmarshalNode(n *schema.Node) error {
	switch text := n.Text; {
	case text == "tab", text == `\t`:
		*s = '\t'
	case len(text) == 1 && strings.ContainsAny(text, ",;|:^~#!/\t \x01\x1f"):
		*s = separator(text[0])
	default:
		return n.Errorf(`the separator must be tab, a space, or one of , ; | : ^ ~ # ! / in quotes`)
	}
	return nil
}

// Describe presents a separator in the reference.
func (*separator) Describe() schema.Description {
	return schema.Description{Name: "character", JSONSchema: map[string]any{"type": "string"}}
}

func lowerExtension(path string) string { return strings.ToLower(filepath.Ext(path)) }
