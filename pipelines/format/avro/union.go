package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
	"github.com/pipectl/pipectl/pipelines/record"
)

// maxFailedBranches bounds the search, which nested unions would make exponential.
const maxFailedBranches = 100

var (
	errAmbiguous   = errors.New("too many branches of unions were tried; name each record's type in " + transcode.TypeField)
	errUnknownType = errors.New(transcode.TypeField + " names no record of the union")
)

// branch writes json as the branch that it was read from, or else the most exact one that takes it.
func (e *encoder) branch(dst []byte, union *node, json []byte, depth int) ([]byte, error) {
	// The usual union is null and one other type, and needs no search. Errors are described below.
	if len(union.branches) == 2 && union.branches[union.preferred[0]].kind == nullKind {
		if json[0] == 'n' {
			return binary.AppendVarint(dst, int64(union.preferred[0])), nil
		}
		if i := union.preferred[1]; union.branches[i].getAffinity(json) != incompatible {
			return e.value(binary.AppendVarint(dst, int64(i)), union.branches[i], json, depth)
		}
	}
	hint := e.hint
	if i := union.findHintedBranch(hint, json); i >= 0 {
		if out, err := e.value(binary.AppendVarint(dst, int64(i)), union.branches[i], json, depth); err == nil {
			return out, nil
		}
		if e.searchBudget -= len(json); e.searchBudget < 0 {
			return dst, errAmbiguous
		}
		hint = nil
	}
	if name := union.typeNamedIn(json); name != nil {
		for i, n := range union.branches {
			if n.kind == recordKind && n.name == string(name) {
				return e.value(binary.AppendVarint(dst, int64(i)), n, json, depth)
			}
		}
		return dst, errUnknownType
	}
	var lastErr error
	tried := 0
	for _, level := range [...]affinity{sameType, convertible} {
		if tried > 0 && json[0] == record.TagMarker {
			break // a typed value that does not fit its own type's branch must not become text
		}
		for _, i := range union.preferred {
			n := union.branches[i]
			if n.getAffinity(json) != level || union.mixed && n.isInteger() && !isDigits(json) {
				continue
			}
			if tried++; tried > 1 {
				if e.searchBudget -= len(json); e.searchBudget < 0 {
					return dst, errAmbiguous
				}
			}
			var out []byte
			e.hint = hint
			if out, lastErr = e.value(binary.AppendVarint(dst, int64(i)), n, json, depth); lastErr == nil {
				return out, nil
			}
		}
	}
	if tried == 1 || e.searchBudget < 0 {
		return dst, lastErr
	}
	names := make([]string, len(union.branches))
	for i, n := range union.branches {
		names[i] = n.name
	}
	if tried == 0 {
		return dst, transcode.Mismatch(strings.Join(names, " or "), json)
	}
	return dst, fmt.Errorf("it fits none of %s", strings.Join(names, ", "))
}

// isDigits reports whether json is a number with no point and no exponent.
func isDigits(json []byte) bool { return transcode.IsNumber(json) && !bytes.ContainsAny(json, ".eE") }

// typeNamedIn returns nil unless the union's records name their type, and json does.
func (n *node) typeNamedIn(json []byte) (name []byte) {
	if n.tagged && json[0] == '{' {
		for member, value := range expression.Members(json) {
			if string(member) == transcode.TypeField {
				name, _ = transcode.Text(value) // the record ignores one that is no text
				break
			}
		}
	}
	return name
}

// An affinity rates how well a branch matches a value.
type affinity uint8

const (
	incompatible affinity = iota
	// convertible branches are tried after all those of the same type.
	convertible
	sameType
)

func getAffinityIf(condition bool, a affinity) affinity {
	if condition {
		return a
	}
	return incompatible
}

// getAffinity judges by the tag or the first byte, so that most unions need no search.
func (n *node) getAffinity(json []byte) affinity {
	switch json[0] {
	case 'n':
		return getAffinityIf(n.kind == nullKind, sameType)
	case 't', 'f':
		return getAffinityIf(n.kind == booleanKind, sameType)
	case '{':
		return getAffinityIf(n.kind == recordKind || n.kind == mapKind, sameType)
	case '[':
		return getAffinityIf(n.kind == arrayKind, sameType)
	case '"', record.TagMarker:
		return n.getStringAffinity(json)
	}
	return getAffinityIf(n.isNumeric(), sameType)
}

func (n *node) getStringAffinity(json []byte) affinity {
	valueType, bare := record.CutTag(json)
	var isSameType, isConvertible bool
	switch valueType {
	case record.Bytes:
		isSameType, isConvertible = n.isBinary(), n.kind == uuidKind
	case record.Time:
		isSameType, isConvertible = n.clock.layout == instant, n.kind == timeKind
	case record.Duration:
		isSameType = n.logicalType == "duration"
	case record.NonFinite:
		isSameType = n.isFloat()
	default:
		switch {
		case n.isFloat():
			return getAffinityIf(transcode.IsNonFinite(bare), sameType)
		case n.clock.layout == instant && !looksLikeRFC3339(bare):
			return convertible
		}
		return getAffinityIf(n.isTextual() || n.isBinary(), sameType)
	}
	if isSameType {
		return sameType
	}
	return getAffinityIf(isConvertible || n.kind == stringKind, convertible)
}

// looksLikeRFC3339 reports whether a JSON string has a T and an offset where RFC 3339 has them.
func looksLikeRFC3339(json []byte) bool {
	end := len(json) - 1
	return len(json) >= len(`"2006-01-02T15:04:05Z"`) && json[11] == 'T' &&
		(json[end-1] == 'Z' || json[end-3] == ':' && (json[end-6] == '+' || json[end-6] == '-'))
}

func (n *node) isBinary() bool { return n.kind == bytesKind || n.kind == fixedKind }

func (n *node) isNumeric() bool {
	return n.isInteger() || n.isFloat() || n.kind == decimalKind || n.kind == timeKind
}

func (n *node) isTextual() bool {
	return n.kind == stringKind || n.kind == enumKind || n.kind == uuidKind || n.kind == timeKind
}

// findHintedBranch returns the index of the branch that hint names, or -1 if
// json has since been replaced by a value that this branch could not have produced.
func (n *node) findHintedBranch(hint, json []byte) int {
	if hint == nil {
		return -1
	}
	name, err := transcode.Text(hint)
	if err != nil {
		name = []byte("map") // the hints are those of its values
	}
	return slices.IndexFunc(n.branches, func(branch *node) bool {
		return branch.name == string(name) && branch.getAffinity(json) == sameType && (!branch.isBinary() || !transcode.IsText(json))
	})
}
