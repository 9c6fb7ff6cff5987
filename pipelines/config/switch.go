package config

import (
	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A Switch is a step that sends each record through the first case that matches. Loading
// flattens it into a [pipelines.BranchPicker] and the steps of its cases.
type Switch []Case

// A Case is one branch of a [Switch].
type Case struct {
	// When is nil for a case that takes every record.
	When  *expression.Expr
	Steps []Step
}

type branchPicker struct {
	forks []pipelines.Fork
	// otherwise is the branch that holds the switch itself.
	otherwise int32
}

func (p *branchPicker) Forks() []pipelines.Fork { return p.forks }

func (*branchPicker) PreservesRecords() {}

func (p *branchPicker) Bind(w *pipelines.Worker, next pipelines.Emit) pipelines.Apply {
	conditions := make([]*expression.Evaluator, len(p.forks))
	for i, fork := range p.forks {
		if fork.When != nil {
			conditions[i] = fork.When.Bind(w.Scope)
		}
	}
	pickBranch := func(r *record.Record) (int32, error) {
		for i, condition := range conditions {
			if condition == nil {
				return p.forks[i].Branch, nil
			}
			if matches, err := condition.Bool(r); matches || err != nil {
				return p.forks[i].Branch, err
			}
		}
		return p.otherwise, nil
	}
	return func(r *record.Record) error {
		branch, err := pickBranch(r)
		if err != nil {
			return err
		}
		r.Branch = branch
		next(r)
		return nil
	}
}
