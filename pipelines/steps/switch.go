package steps

import (
	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/schema"
)

// Switch is the switch step.
var Switch = pipelines.DefineStep(pipelines.Doc{
	Name: "switch",
	Text: "Runs the steps of the first branch that matches. A record that matches none goes on unchanged. " +
		"A branch cannot hold a step that has state.",
	Example: `switch:
  - when: value.total >= 1000
    steps:
      - set: {value.review: true}
  - steps:
      - remove: value.user`,
}, newSwitch)

type branchConfig struct {
	When  *expression.Expr `yaml:"when" doc:"The branch takes the records for which this is true. Without it, the branch takes all that are left, and must come last."`
	Steps []config.Step    `yaml:"steps" doc:"What is done to the branch's records. With no steps they go on unchanged."`
	Node  *schema.Node
}

func newSwitch(b *pipelines.Builder, configs *[]branchConfig) (pipelines.Step, error) {
	if len(*configs) == 0 {
		return nil, b.Node.Errorf("switch needs a branch, such as: [{when: value.urgent, steps: [{log: urgent}]}]")
	}
	var branches config.Switch
	var errs []error
	for i, branch := range *configs {
		if i > 0 && branches[i-1].When == nil {
			errs = append(errs, branch.Node.Errorf("no record reaches this branch: the one before it has no when, and so takes them all"))
		}
		errs = append(errs, branch.When.CheckCondition())
		branches = append(branches, config.Case{When: branch.When, Steps: branch.Steps})
	}
	return branches, schema.Join(errs...)
}
