package idl

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// invalidFiles maps the invalid files of Apache's module to their expected errors.
var invalidFiles = map[string]string{"test/BrokenConstants.thrift": "24:3: the value of bar must be an integer of 32 bits"}

func TestFilesOfApacheThrift(t *testing.T) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/apache/thrift").Output()
	if err != nil {
		t.Fatal(err)
	}
	root := strings.TrimSpace(string(out))
	var includeDirs []string // as the Rust tests pass them to the compiler
	for _, dir := range []string{".", "transit", "transit/light", "transit/services"} {
		includeDirs = append(includeDirs, filepath.Join(root, "lib/rs/test_recursive/src", dir))
	}
	count := 0
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) != ".thrift" {
			return err
		}
		count++
		name := filepath.ToSlash(path[len(root)+1:])
		_, err = Load(path, includeDirs)
		if expected := invalidFiles[name]; (err == nil) != (expected == "") || err != nil && !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", name, err, expected)
		}
		return nil
	})
	if err != nil || count < 190 {
		t.Fatalf("read %d files: %v", count, err)
	}
}
