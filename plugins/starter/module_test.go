package starter

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Go refuses to list a package whose module or checksum the starter lacks.
func TestGoModuleRequiresWhatTheSDKImports(t *testing.T) {
	dir := t.TempDir()
	if err := Go("linux").Write(dir); err != nil {
		t.Fatal(err)
	}
	var imported []string
	for _, system := range []string{"linux", "darwin", "windows"} {
		var complaints strings.Builder
		list := exec.Command("go", "list", "-mod=readonly", "-deps", "-f", "{{with .Module}}{{if not (or .Main .Replace)}}{{.Path}}{{end}}{{end}}")
		list.Dir, list.Env, list.Stderr = dir, append(list.Environ(), "GOOS="+system, "GOFLAGS="), &complaints
		modules, err := list.Output()
		if err != nil {
			t.Fatalf("sdkNeeds is not enough on %s: %v\n%s", system, err, &complaints)
		}
		imported = append(imported, strings.Fields(string(modules))...)
	}
	slices.Sort(imported)
	if imported = slices.Compact(imported); !slices.Equal(imported, sdkRequirements) {
		t.Errorf("sdkNeeds should be %q", imported)
	}
}
