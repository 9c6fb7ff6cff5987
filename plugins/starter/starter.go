// Package starter writes working plugins for people to begin from.
//
// The directories golang and python hold real programs, which are checked with the
// rest of the repository.
package starter

import (
	"bytes"
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/pipectl/pipectl"
)

//go:embed pipeline.yaml.in golang/*.go golang/.gitignore.in python/*.py python/*.in
var templates embed.FS

// A Starter is a plugin in one language.
type Starter struct {
	Language string
	// Commands build it, try it and test it, from its directory.
	Commands []string

	// directory contains its own files, in templates.
	directory string
	// program is the pipeline's command, as the items of a YAML list.
	program string
	// addSDK puts the SDK under sdk/.
	addSDK func(tree) error
}

const (
	tryIt  = "echo hi | pipectl run pipeline.yaml"
	testIt = "pipectl test pipeline.yaml"
)

// Go returns the starter in Go, for a system that is named as in GOOS.
func Go(system string) Starter {
	binary := "plugin"
	if system == "windows" {
		binary += ".exe"
	}
	return Starter{
		Language:  "Go",
		Commands:  []string{"go build -o " + binary + " .", tryIt, "go test", testIt},
		directory: "golang",
		program:   "./" + binary,
		addSDK:    addGoSDK,
	}
}

// Python returns the starter in Python, for a system that is named as in GOOS.
func Python(system string) Starter {
	installed, own := "python3", ".venv/bin/python"
	if system == "windows" {
		installed, own = "py", `.venv\Scripts\python.exe`
	}
	return Starter{
		Language:  "Python",
		Commands:  []string{installed + " -m venv .venv", own + " -m pip install ./sdk", tryIt, own + " -m unittest", testIt},
		directory: "python",
		program:   own + ", plugin.py",
		addSDK:    func(files tree) error { return files.add(pipectl.SDKs, "plugins/python", "sdk", nil) },
	}
}

// Write creates dir if it is missing, and writes the starter to it. If one of its files
// exists, it writes nothing and returns a [ConflictError].
func (s Starter) Write(dir string) error {
	pipeline, err := templates.ReadFile("pipeline.yaml.in")
	if err != nil {
		return err
	}
	files := tree{"pipeline.yaml": bytes.Replace(pipeline, []byte("PROGRAM"), []byte(s.program), 1)}
	if err := files.add(templates, s.directory, ".", nil); err != nil {
		return err
	}
	if err := s.addSDK(files); err != nil {
		return err
	}
	return files.write(dir)
}

// add copies a directory's files, but for those that skip picks. A name loses the
// ending ".in", which keeps Go and Git from acting on the file in this repository.
func (t tree) add(source fs.FS, from, to string, skip func(name string) bool) error {
	return fs.WalkDir(source, from, func(found string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(found, from+"/")
		if err != nil || entry.IsDir() || skip != nil && skip(name) {
			return err
		}
		t[path.Join(to, strings.TrimSuffix(name, ".in"))], err = fs.ReadFile(source, found)
		return err
	})
}
