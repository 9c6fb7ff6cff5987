package expression

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/pipectl/pipectl/pipelines/decimal"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/timestamp"
)

// callFastPaths are the functions of one argument that have a fast path. They get
// neither nil nor a fallback operand.
var callFastPaths = addEpochFastPaths(map[string]callFastPath{
	"upper":  func(s *Scope, o operand) operand { return s.changeCase(o, 'a', unicode.ToUpper) },
	"lower":  func(s *Scope, o operand) operand { return s.changeCase(o, 'A', unicode.ToLower) },
	"trim":   trimFastPath,
	"len":    lengthFastPath,
	"int":    conversionFastPath(intOf),
	"float":  conversionFastPath(floatOf),
	"string": (*Scope).asText,
	"date":   dateFastPath,
	"abs":    numberFastPath(abs),
	"floor":  numberFastPath(roundTo(0, decimal.Floor)),
	"ceil":   numberFastPath(roundTo(0, decimal.Ceiling)),
	"round":  numberFastPath(roundTo(0, decimal.HalfAwayFromZero)),
})

type callFastPath func(*Scope, operand) operand

func addEpochFastPaths(table map[string]callFastPath) map[string]callFastPath {
	for suffix, unit := range epochUnits {
		table["from_epoch_"+suffix] = numberFastPath(func(count operand) (operand, error) {
			t, err := timeOfEpochCount(count, unit)
			if err != nil {
				return operand{}, err
			}
			return timeOperand(t), nil
		})
		table["to_epoch_"+suffix] = func(_ *Scope, o operand) operand {
			t, isTime := o.toTime()
			if count, err := timestamp.ToEpoch(t, unit); isTime && err == nil {
				return intOperand(count)
			}
			return operand{}
		}
	}
	return table
}

func dateFastPath(_ *Scope, o operand) operand {
	if t, isTime := o.toTime(); isTime {
		return timeOperand(t)
	}
	return operand{}
}

func numberFastPath(fn func(operand) (operand, error)) callFastPath {
	return func(_ *Scope, o operand) operand {
		if !o.isNumber() {
			return operand{}
		}
		return toResult(fn(o.parsed()))
	}
}

func (s *Scope) callFastPath(name string, args []ast.Node) fastPath {
	apply := callFastPaths[name]
	if name == "round" && len(args) == 2 {
		if places, err := getPlaces([]any{literalOf(args[1]).boxed()}); err == nil {
			apply, args = numberFastPath(roundTo(places, decimal.HalfAwayFromZero)), args[:1]
		}
	}
	if apply == nil || len(args) != 1 {
		return noFastPath
	}
	arg := s.compileFastPath(args[0])
	return func(r *record.Record) operand {
		if o := arg(r); o.kind != fallback && o.kind != nilKind && s.hasCapacity(len(o.text)) {
			return apply(s, o)
		}
		return operand{}
	}
}

// changeCase changes the case of the alphabet that starts at a, and of other scripts.
func (s *Scope) changeCase(o operand, a byte, change func(rune) rune) operand {
	if o.kind != textKind {
		return operand{}
	}
	const letters, caseBit = 26, 'a' ^ 'A'
	out := s.scratch
	for _, char := range o.text {
		switch {
		case char >= utf8.RuneSelf:
			out = utf8.AppendRune(out, change(char))
		case byte(char)-a < letters:
			out = append(out, byte(char)^caseBit)
		default:
			out = append(out, byte(char))
		}
	}
	return s.borrow(textKind, out)
}

func trimFastPath(_ *Scope, o operand) operand {
	if o.kind != textKind {
		return operand{}
	}
	o.text, o.textType = strings.TrimSpace(o.text), 0
	return o
}

func lengthFastPath(_ *Scope, o operand) operand {
	if o.kind == textKind {
		return intOperand(int64(utf8.RuneCountInString(o.text)))
	}
	var count int64
	if !o.isList() || !eachItem(bytesOf(o.text), func([]byte) { count++ }) {
		return operand{}
	}
	return intOperand(count)
}

func conversionFastPath(to func(operand) (operand, error)) callFastPath {
	return func(_ *Scope, o operand) operand {
		if o.kind != textKind && !o.isNumber() {
			return operand{}
		}
		return toResult(to(o.parsed()))
	}
}

func textTestFastPath(left, right fastPath, holds func(text, part string) bool) fastPath {
	return func(r *record.Record) operand {
		switch a, b := left(r), right(r); {
		case b.kind != textKind:
			return operand{}
		case a.kind == textKind:
			return boolOperand(holds(a.text, b.text))
		case a.kind == nilKind:
			return boolOperand(false)
		default:
			return operand{}
		}
	}
}

func matchFastPath(left fastPath, right ast.Node) fastPath {
	source := literalOf(right)
	pattern, err := regexp.Compile(source.text)
	if source.kind != textKind || err != nil {
		return noFastPath
	}
	return textTestFastPath(left, func(*record.Record) operand { return source },
		func(text, _ string) bool { return pattern.MatchString(text) })
}
