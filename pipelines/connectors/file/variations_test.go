package file

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// members is what every file in testdata/same holds.
const members = `{"id":"1","name":"Zoë"}` + "\n" + `{"id":"2","name":"Bo, \"B\""}` + "\n"

func samples(t *testing.T, kind string) []string {
	directory, err := filepath.Abs(filepath.Join("testdata", kind))
	paths, _ := filepath.Glob(filepath.Join(escapeGlob(directory), "*"))
	if err != nil || len(paths) == 0 {
		t.Fatal("no samples", err)
	}
	return paths
}

func printFile(t *testing.T, path, options string) (string, error) {
	var out strings.Builder
	err := newFixture(t).run(fmt.Sprintf("sources: [file: {paths: %q, %s}]\nsinks: [stdout: {}]", path, options), &out)
	return out.String(), err
}

func TestVariationsChangeNothing(t *testing.T) {
	for _, path := range samples(t, "same") {
		if got, err := printFile(t, path, ""); got != members || err != nil {
			t.Errorf("%s: got %q, %v", filepath.Base(path), got, err)
		}
	}
}

// rejections contains the error for each file in testdata/rejected, the options that fix
// it, and the output with them.
var rejections = map[string]struct{ message, hint, fixedOutput string }{
	"title.csv":                {"line 1: this line does not name the 2 columns that start on line 3; if that is the header, set `skip_rows: 2`", "skip_rows: 2", members},
	"title-padded.csv":         {"set `skip_rows: 2`", "skip_rows: 2", members},
	"export-details.csv":       {"set `skip_rows: 3`", "skip_rows: 3", members},
	"group-names.csv":          {"set `skip_rows: 1`", "skip_rows: 1", `{"id":"1","name":"Zoë","city":"Köln"}` + "\n"},
	"fenced.csv":               {message: "set `skip_rows: 1`"},
	"long-row.csv":             {message: `line 4: the header has 2 columns, separated by ",", but this row has 3`},
	"joined.csv":               {message: "line 3: this row repeats the header"},
	"short-row.csv":            {message: `line 2: the header has 2 columns, separated by ",", but this row has 1`},
	"nameless-column.csv":      {message: "line 3: column 3 contains something, but has no name"},
	"same-names.csv":           {"line 1: columns 1 and 2 have the same name", "skip_rows: 1, columns: [a, b]", `{"a":"1","b":"1"}` + "\n"},
	"two-separators.csv":       {`line 1: the cells could be separated by "," or by ";"`, `separator: ";"`, `{"name":"nail","price, net":"1,5"}` + "\n"},
	"one-column.csv":           {`line 3: the header is one cell, but this row contains a ","`, "format: tsv", `{"name":"Al"}` + "\n" + `{"name":"Bo, B"}` + "\n"},
	"open-quote.csv":           {message: "line 2: a quote is opened and never closed"},
	"stray-quote.tsv":          {"line 2: text follows the closing quote", "quotes: false", `{"id":"1","name":"\"Al\" A"}` + "\n"},
	"windows-1252.csv":         {"line 2: the text is not UTF-8; set the source's `encoding`", "encoding: windows-1252", members},
	"unmarked-utf16.csv":       {"set `encoding: utf-16le`", "encoding: utf-16le", members},
	"json-lines.csv":           {"line 1: this is JSON, and not a table", "format: jsonl", members},
	"workbook.csv":             {message: "this is a spreadsheet or a zip archive"},
	"unnamed-gzip.jsonl":       {message: "this is gzip"},
	"windows-1252.txt":         {"line 2: the text is not UTF-8", "encoding: none", "Al\nZo\xeb\n"},
	"windows-1252.json":        {"item 1: the text is not UTF-8", "encoding: latin1", members},
	"cr.txt":                   {message: "line 1: the lines end with CR alone"},
	"indented.jsonl":           {"set `format: json`", "format: json", members},
	"list.jsonl":               {"set `format: json` to make a record of each item", "format: json", members},
	"cut-line.jsonl":           {"line 1: the value is not JSON", "skip_rows: 1", members},
	"lists.json":               {"line 2: trailing data after the list", "format: jsonl", "[1,2]\n[3,4]\n"},
	"last-comma.json":          {message: "line 3: this is not valid JSON: invalid character ','"},
	"cut-short.json":           {message: "line 3: the JSON ends before it is complete"},
	"bare-nan.json":            {message: "line 2: this is not valid JSON: it has a bare Infinity"},
	"glued-numbers.json":       {message: "line 3: this is not valid JSON: a number has a leading zero or a sign inside it"},
	"lone-surrogate-utf16.csv": {message: "line 2: the text"},
	"comment.json":             {"line 1: this is not valid JSON: invalid character '/'", "skip_rows: 1", members},
}

func TestInvalidVariationsGetAHint(t *testing.T) {
	paths := samples(t, "refused")
	if len(paths) != len(rejections) {
		t.Errorf("%d files for %d rejections", len(paths), len(rejections))
	}
	for _, path := range paths {
		name := filepath.Base(path)
		expected := rejections[name]
		if _, err := printFile(t, path, ""); err == nil || !strings.Contains(err.Error(), expected.message) {
			t.Errorf("%s: got %v, expected %q", name, err, expected.message)
		}
		if expected.hint == "" {
			continue
		}
		if got, err := printFile(t, path, expected.hint); got != expected.fixedOutput || err != nil {
			t.Errorf("%s with %s: got %q, %v", name, expected.hint, got, err)
		}
	}
}

func TestBytesThatAnEncodingLacksAreNotReplaced(t *testing.T) {
	for _, encoding := range []string{"shift_jis", "gbk", "gb18030", "windows-1253"} {
		f := newFixture(t)
		f.write("a.csv", "id,name\n1,a\n2,\xff\n")
		got, err := printFile(t, filepath.Join(f.path, "a.csv"), "encoding: "+encoding)
		if got != `{"id":"1","name":"a"}`+"\n" || err == nil || !strings.Contains(err.Error(), "line 3: "+errNotInEncoding.Error()) {
			t.Errorf("%s: got %q, %v", encoding, got, err)
		}
	}
}

func TestReplacementCharacterOfTheInputIsKept(t *testing.T) {
	records, err := readAll(t, strings.NewReader("\xff\xfe\xfd\xff"), formatText)
	if err != nil || string(records[0].Value.Data) != "\uFFFD" {
		t.Errorf("got %q, %v", numbered(records), err)
	}
}
