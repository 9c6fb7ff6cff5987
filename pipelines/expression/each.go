package expression

import (
	"unicode"
	"unicode/utf8"

	"github.com/pipectl/pipectl/pipelines/record"
)

// maxRetainedItems is the largest list capacity that an evaluator retains between records.
const maxRetainedItems = 1 << 12

// Each evaluates a list, and calls yield with each item as
// [Evaluator.TypedValue] would return it. An error comes before any call. Yield may change r, and may
// use the scope for other expressions.
func (e *Evaluator) Each(r *record.Record, yield func(record.Value)) error {
	e.begin()
	if e.wordsOf != nil {
		if text := e.wordsOf(r); text.kind == textKind {
			eachWord(e.scope.keep(text).Data, yield)
			return nil
		}
	}
	if list := e.fastPath(r); !list.isList() || !e.collectJSON(list) {
		if err := e.collect(r); err != nil {
			return err
		}
	}
	for _, item := range e.items {
		yield(item)
	}
	clear(e.items)
	if cap(e.items) > maxRetainedItems {
		e.items = nil
	}
	return nil
}

// collectJSON is the fast path for a list that is JSON already.
func (e *Evaluator) collectJSON(list operand) bool {
	s := e.scope
	data := bytesOf(list.text)
	if list.borrowed {
		data = s.Arena.Copy(data)
	}
	e.items = e.items[:0]
	return eachItem(data, func(raw []byte) {
		var item operand
		item, s.scratch = operandOfJSON(s.scratch[:0], raw)
		e.items = append(e.items, s.keep(item))
	})
}

// eachItem visits the items of a valid JSON list, unless they are too many.
func eachItem(list []byte, visit func(raw []byte)) (all bool) {
	seen := 0
	for i, more := firstEntry(list, 0, ']'); more; i, more = nextEntry(list, i, ']') {
		start := i
		if i = skipValue(list, i, 0); i == invalid || seen == maxItems {
			return false
		}
		seen++
		visit(list[start:i])
	}
	return true
}

func (e *Evaluator) collect(r *record.Record) error {
	result, err := e.run(r)
	if err != nil {
		return err
	}
	list, ok := result.([]any)
	if !ok {
		return e.explain(newNotListError(result), r)
	}
	e.items = e.items[:0]
	built := 0
	for _, boxed := range list {
		e.scope.begin()
		item, err := e.scope.unbox(boxed)
		if err != nil {
			return err
		}
		if built += len(e.scope.scratch); built > maxBytes {
			return errMemory
		}
		e.items = append(e.items, e.scope.keep(item))
	}
	return nil
}

// eachWord splits as [strings.Fields] does.
func eachWord(text []byte, yield func(record.Value)) {
	start := 0
	for i := 0; i < len(text); {
		c := text[i]
		if c > ' ' && c < utf8.RuneSelf {
			i++
			continue
		}
		space, width := true, 1
		if c != ' ' {
			var char rune
			char, width = utf8.DecodeRune(text[i:])
			space = unicode.IsSpace(char)
		}
		if space {
			if start < i {
				yield(record.Value{Data: text[start:i:i], Format: record.Text})
			}
			start = i + width
		}
		i += width
	}
	if end := len(text); start < end {
		yield(record.Value{Data: text[start:end:end], Format: record.Text})
	}
}
