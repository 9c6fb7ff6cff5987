package host

import (
	"slices"
	"strings"
)

// capabilities lists the names that a plugin has, sorted.
type capabilities struct{ handlers, interceptors []string }

func (o capabilities) String() string {
	var parts []string
	if len(o.handlers) > 0 {
		parts = append(parts, "the handlers "+strings.Join(o.handlers, ", "))
	}
	if len(o.interceptors) > 0 {
		parts = append(parts, "the interceptors "+strings.Join(o.interceptors, ", "))
	}
	if parts == nil {
		return "it offers nothing"
	}
	return "it offers " + strings.Join(parts, " and ")
}

// findMissing returns the names of other that o does not have.
func (o capabilities) findMissing(other capabilities) []string {
	return slices.Concat(without(other.handlers, o.handlers), without(other.interceptors, o.interceptors))
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
