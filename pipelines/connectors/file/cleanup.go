package file

import (
	"path/filepath"
	"regexp"
	"strings"
)

var interpolationPattern = regexp.MustCompile(`(?s)\{\{.*?\}\}+`)

// An outputPattern describes all the files that a sink's path can name.
type outputPattern struct {
	glob string
	// baseDirectory is the deepest directory into whose path nothing is inserted.
	baseDirectory string
}

func newOutputPattern(template string, resolve func(path string) string) outputPattern {
	const placeholder = "\x00"
	path := resolve(interpolationPattern.ReplaceAllString(template, placeholder))
	prefix, _, _ := strings.Cut(path, placeholder)
	return outputPattern{glob: strings.ReplaceAll(escapeGlob(path), placeholder, "*"), baseDirectory: filepath.Dir(prefix)}
}

// cleanUpAfterCrash removes what a dead process has left: temporary files, and torn
// writes, also in files that this run never opens. Locks keep it from live processes.
func (p outputPattern) cleanUpAfterCrash(replace bool) {
	manifests, _ := filepath.Glob(filepath.Join(escapeGlob(p.baseDirectory), temporaryPrefix+"*"+manifestSuffix))
	for _, path := range manifests {
		removeOrphans(path)
	}
	if replace {
		return
	}
	paths, _ := filepath.Glob(p.glob)
	for _, path := range paths {
		if hasIntent(path) {
			repairFile(path)
		}
	}
}
