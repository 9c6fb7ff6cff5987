package pipelines

import "github.com/pipectl/pipectl/pipelines/expression"

// Branches is a branch of a switch together with all that are nested in it. Branches are
// numbered in the order in which they are written, so those form a range.
type Branches struct{ First, Last int32 }

// Contains reports whether branch is in the range.
func (b Branches) Contains(branch int32) bool { return b.First <= branch && branch <= b.Last }

// A Fork is one case of a switch.
type Fork struct {
	// When is nil for a case that takes every record.
	When *expression.Expr
	// Branch is the First of its own steps' Branches.
	Branch int32
}

// A BranchPicker is what is left of a switch once its steps are flattened: it tags each
// record with the branch whose steps are to act on it.
type BranchPicker interface {
	Transform
	Forks() []Fork
}
