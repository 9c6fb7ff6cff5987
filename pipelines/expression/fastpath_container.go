package expression

import (
	"github.com/expr-lang/expr/ast"

	"github.com/pipectl/pipectl/pipelines/record"
)

// A slot is an item of a list or a field of a mapping that is being written.
type slot struct {
	// lead is the JSON before the value: a comma, a name and a colon.
	lead string
	// value may go to expr alone, so that one unusual field does not slow the rest.
	value  *Evaluator
	result operand
}

func (s *Scope) listFastPath(list *ast.ArrayNode) fastPath {
	return s.containerFastPath("[]", make([]string, len(list.Nodes)), list.Nodes)
}

func (s *Scope) mappingFastPath(mapping *ast.MapNode) fastPath {
	var leads []string
	var values []ast.Node
	seen := map[string]bool{}
	for _, node := range mapping.Pairs {
		pair := node.(*ast.PairNode)
		name := literalOf(pair.Key)
		quoted, err := name.appendJSON(nil)
		if name.kind != textKind || err != nil || seen[name.text] {
			return noFastPath
		}
		seen[name.text] = true
		leads, values = append(leads, string(quoted)+":"), append(values, pair.Value)
	}
	return s.containerFastPath("{}", leads, values)
}

func (s *Scope) containerFastPath(brackets string, leads []string, values []ast.Node) fastPath {
	slots := make([]slot, len(values))
	for i, node := range values {
		value, err := newProgram(node)
		if err != nil {
			return noFastPath
		}
		if slots[i] = (slot{lead: leads[i], value: value.bind(s)}); i > 0 {
			slots[i].lead = "," + leads[i]
		}
	}
	return func(r *record.Record) operand {
		// Values come first, since they too use the scratch buffer.
		var err error
		size := 0
		for i := range slots {
			slot := &slots[i]
			slot.result, err = slot.value.evaluate(r)
			if size += len(slot.result.text); err != nil || !s.hasCapacity(size) {
				return operand{}
			}
		}
		out := s.scratch
		out = append(out, brackets[0])
		for i := range slots {
			if out, err = slots[i].result.appendJSON(append(out, slots[i].lead...)); err != nil {
				return operand{}
			}
		}
		return s.borrow(compactKind, append(out, brackets[1]))
	}
}
