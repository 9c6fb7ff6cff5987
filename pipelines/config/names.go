package config

import (
	"regexp"
	"strconv"

	"github.com/pipectl/pipectl/schema"
)

// Names become parts of topics and paths, so they keep to what both allow.
var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]{0,99}$`)

// NameRule says what [ValidName] accepts.
const NameRule = `has 1 to 100 letters, digits, "_", "-" and ".", and starts with neither of the last two`

// ValidName reports whether a pipeline, step or sink can have that name.
func ValidName(name string) bool { return validName.MatchString(name) }

// claimName enters name in taken, unless it is malformed or there already.
func claimName(taken map[string]*schema.Node, what, name string, at *schema.Node) error {
	if name == "" && at.Text != "" {
		return nil // decoding has said what is wrong
	}
	if !ValidName(name) {
		return at.Errorf("a %s's name %s", what, NameRule)
	}
	if first, ok := taken[name]; ok {
		return at.Errorf("the %s at %s is also named %q", what, first.Position(), name)
	}
	taken[name] = at
	return nil
}

// appendNumber names the nth of a kind: map, map-2, map-3.
func appendNumber(name string, n int) string {
	if n == 1 {
		return name
	}
	return name + "-" + strconv.Itoa(n)
}
