package expression

import (
	"errors"
	"fmt"

	"github.com/pipectl/pipectl/pipelines/record"
)

// An Evaluator is an expression bound to a scope, for that scope's goroutine.
// Its errors are record errors: one line, with none of the record's content.
type Evaluator struct {
	scope   *Scope
	program *program
	reads   []readFunc

	readsValue, readsAcc bool
	// isValue is set when the whole expression is value.
	isValue bool

	fastPath fastPath
	// wordsOf is the fast path for x, when the whole expression is words(x).
	wordsOf fastPath
	// items is what Each goes through. Its callback uses the scope, but not this.
	items []record.Value
}

func (p *program) bind(s *Scope) *Evaluator {
	e := &Evaluator{scope: s, program: p, fastPath: s.compileFastPath(p.tree)}
	for _, ref := range p.references {
		e.reads = append(e.reads, s.bindReference(ref))
		e.readsValue = e.readsValue || ref.root == valueRoot
		e.readsAcc = e.readsAcc || ref.root == accRoot
	}
	if ref := referenceOf(p.tree); ref != nil {
		e.isValue = ref.root == valueRoot && len(ref.path) == 0
	}
	if name, args := callOf(p.tree); name == "words" {
		e.wordsOf = s.compileFastPath(args[0])
	}
	return e
}

// Bool evaluates a condition.
func (e *Evaluator) Bool(r *record.Record) (bool, error) {
	e.begin()
	o, err := e.evaluate(r)
	if err == nil && o.kind != boolKind {
		err = e.explain(newNotBoolError(o.boxed()), r)
	}
	return err == nil && o.isTrue(), err
}

// Value returns nil as the nil Value, text and times as Text, and anything else
// as compact JSON. The bytes last: they point into the input or the arena.
func (e *Evaluator) Value(r *record.Record) (record.Value, error) {
	v, err := e.TypedValue(r)
	return e.scope.RemoveTypes(v), err
}

// Key is [Evaluator.TypedValue] for a key, whose Data never has tags.
func (e *Evaluator) Key(r *record.Record) (record.Value, error) {
	v, err := e.TypedValue(r)
	if v.Format == record.TypedJSON {
		v = e.scope.DetachTags(v)
	}
	return v, err
}

// TypedValue is [Evaluator.Value] for a result that later steps or typed sinks read.
func (e *Evaluator) TypedValue(r *record.Record) (record.Value, error) {
	if e.passesText(r) {
		return r.Value, nil
	}
	e.begin()
	o, err := e.evaluate(r)
	if err != nil {
		return record.Value{}, err
	}
	return e.scope.keep(o), nil
}

// passesText is the case that a word count meets for every word.
func (e *Evaluator) passesText(r *record.Record) bool {
	return e.isValue && r.Value.Format == record.Text && !r.Value.IsNil()
}

func (e *Evaluator) begin() {
	e.scope.begin()
	if e.readsAcc {
		e.scope.acc.reset() // unlike a record's, its bytes may change in place
	}
}

// evaluate tries the fast path, and falls back to expr.
func (e *Evaluator) evaluate(r *record.Record) (operand, error) {
	if o := e.fastPath(r); o.kind != fallback {
		return o, nil
	}
	result, err := e.run(r)
	if err != nil {
		return operand{}, err
	}
	return e.scope.unbox(result)
}

func (e *Evaluator) run(r *record.Record) (any, error) {
	result, err := e.scope.machine.run(e.program, e.reads, r)
	return result, e.explain(err, r)
}

// explain points to a tombstone as the likely source of an unwanted nil.
func (e *Evaluator) explain(err error, r *record.Record) error {
	if err != nil && e.readsValue && r.Value.IsNil() && errors.Is(err, errNil) {
		return fmt.Errorf("%w, or, as the value is a tombstone, %s", err, tombstoneOptions)
	}
	return err
}
