package file

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWholeFilesKeepTheirBytes(t *testing.T) {
	f := newFixture(t)
	contents := map[string]string{"image": "\x89PNG\r\n\x00\xff", "empty": "", "spaced": "{ \"a\": 1 }\n"}
	for name, content := range contents {
		f.write("in/"+name, content)
	}
	f.write("out/new/image.gz", "an older and longer file")
	f.requireNoError(f.run("sources: [file: {paths: in/*, format: bytes}]\n"+
		"sinks: [file: {path: 'out/new/{{ meta.path[3:] }}.gz', format: bytes}]", io.Discard))
	for name, content := range contents {
		f.expect("out/new/"+name+".gz", content)
	}
	if entries, _ := os.ReadDir(filepath.Join(f.path, "out/new")); len(entries) != len(contents) {
		t.Errorf("the directory contains %v", entries)
	}
}

func TestLastRecordForAPathWins(t *testing.T) {
	f := newFixture(t)
	var lines strings.Builder
	for n := range 3 * maxConcurrentFiles {
		fmt.Fprintf(&lines, "{\"n\": %d}\n", n)
	}
	f.write("in.jsonl", lines.String())
	f.requireNoError(f.run("sources: [file: {paths: in.jsonl}]\nsinks: [file: {path: '{{ value.n % 2 }}/last.json', format: bytes}]", io.Discard))
	f.expect("0/last.json", `{"n": 94}`)
	f.expect("1/last.json", `{"n": 95}`)
}

func TestNameThatIsTakenIsARecordError(t *testing.T) {
	f := newFixture(t)
	f.write("in.txt", "directory\nin.txt\n../up\nfine")
	f.write("directory/kept", "kept")
	f.requireNoError(f.run("sources: [file: {paths: in.txt}]\nsinks: [file: {path: '{{ value }}', format: bytes}]\n"+
		"dead_letter: {file: {path: 'dead/{{ meta.line }}.json', format: bytes}}", io.Discard))
	f.expect("fine", "fine")
	for line, expected := range []string{"it is a directory", "this pipeline also reads it", "would change its directory"} {
		if got := f.read(fmt.Sprintf("dead/%d.json", line+1)); !strings.Contains(got, expected) {
			t.Errorf("got %s, expected %q", got, expected)
		}
	}
}
