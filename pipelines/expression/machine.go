package expression

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/timestamp"
)

// The limits of one evaluation.
const (
	// maxBytes bounds the text and the lists that it makes, all together.
	maxBytes = 256 << 20
	// itemBytes is what an item of a list counts for.
	itemBytes = 64
	maxItems  = maxBytes / itemBytes
	// maxDepth is jsontext's limit on nesting.
	maxDepth = 10000
)

// exprOutOfMemory is the only way to distinguish expr's memory limit from its other errors.
const exprOutOfMemory = "memory budget exceeded"

var (
	errMemory  = fmt.Errorf("the expression needs more than %d MiB or %d items", maxBytes>>20, maxItems)
	errTooDeep = fmt.Errorf("the result nests deeper than %d levels", maxDepth)
	errNil     = errors.New("use ?? to give a default")
)

// A machine runs programs for one goroutine. It is their environment, and so
// exports nothing.
type machine struct {
	vm       vm.VM
	reader   reader
	patterns cache[*regexp.Regexp]
	zones    cache[*time.Location]
	// templates are the replacements of regex_replace, and parseLayouts those that date has checked.
	templates, parseLayouts cache[string]
	formats, parseFormats   cache[timestamp.Format]

	// These describe the run in flight.
	record    *record.Record
	reads     []readFunc
	usedBytes int
}

// A runtimeError comes from this package, and so contains nothing of the record.
type runtimeError struct{ error }

// run evaluates p, with one reader for each of its references.
func (m *machine) run(p *program, reads []readFunc, r *record.Record) (any, error) {
	m.record, m.reads, m.usedBytes = r, reads, 0
	m.vm.MemoryBudget = maxItems
	result, err := m.vm.Run(p.code, m)
	if err == nil {
		return result, nil
	}
	if guarded, ok := errors.AsType[runtimeError](err); ok {
		return nil, guarded.error
	}
	switch thrown, _ := errors.AsType[*file.Error](err); {
	case thrown != nil && thrown.Message == exprOutOfMemory:
		return nil, errMemory
	case thrown != nil && strings.HasPrefix(thrown.Message, "reduce of empty array"):
		return nil, errors.New("reduce() of an empty list needs an initial value")
	default:
		return nil, errors.New("the expression cannot be evaluated for this record")
	}
}

// checkBudget checks, before it is made, that something of that size is allowed.
func (m *machine) checkBudget(bytes int) error {
	if bytes > maxBytes-m.usedBytes {
		return errMemory
	}
	return nil
}

// accountMemory counts a newly made result against the limit.
func (m *machine) accountMemory(result any) error {
	switch result := result.(type) {
	case string:
		m.usedBytes += len(result)
	case []any:
		m.usedBytes += len(result) * itemBytes
	case object:
		m.usedBytes += len(result.names) * itemBytes
	}
	return m.checkBudget(0)
}

// newOperandTypeError rejects arguments by their kinds, never by their content.
func newOperandTypeError(args ...any) error {
	kinds := make([]string, len(args))
	for i, arg := range args {
		kinds[i] = describeType(arg)
	}
	message := "invalid operand types: " + strings.Join(kinds, " and ")
	if slices.Contains(kinds, describeType(nil)) {
		return fmt.Errorf("%s; %w", message, errNil)
	}
	if slices.ContainsFunc(args, isCell) {
		return fmt.Errorf("%s; a table cell is text: convert it with int() or float(), or declare its column in the source's `types`", message)
	}
	if slices.Contains(kinds, describeType("")) && (slices.Contains(kinds, describeType(0)) || slices.Contains(kinds, describeType(0.5))) {
		message += "; int(), float() and string() convert"
	}
	return errors.New(message)
}

func describeType(v any) string {
	if typed, _ := v.(typedText); typed.textType == record.NonFinite {
		return "an infinity or NaN"
	}
	switch typeOf(v) {
	case "bytes":
		return "bytes"
	case "nil":
		return "nil"
	case "bool":
		return "a boolean"
	case "int":
		return "an integer"
	case "float":
		return "a float"
	case "string":
		return "text"
	case "array":
		return "a list"
	case "map":
		return "a mapping"
	case "time.Time":
		return "a time"
	case "time.Duration":
		return "a duration"
	default:
		return "a time zone"
	}
}

// A cache memoizes what is slow to compile from text, such as a pattern.
type cache[T any] map[string]T

const cacheSize = 256

func (c *cache[T]) get(text string, build func(string) (T, error)) (T, error) {
	if built, ok := (*c)[text]; ok {
		return built, nil
	}
	text = strings.Clone(text) // it may point into a record
	built, err := build(text)
	if err != nil {
		return built, err
	}
	if *c == nil || len(*c) == cacheSize {
		*c = cache[T]{}
	}
	(*c)[text] = built
	return built, nil
}
