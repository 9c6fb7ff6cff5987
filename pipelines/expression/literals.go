package expression

import (
	"errors"
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/pipectl/pipectl/pipelines/timestamp"
)

// A literalCheck examines the argument at index when it is a literal, so that validate
// reports what would fail, or go silently wrong, for every record.
type literalCheck struct {
	index int
	// check gets all arguments, with nil for those that are not literals.
	check func(args []any) error
}

func checkText(index int, check func(text string) error) literalCheck {
	return literalCheck{index, func(args []any) error {
		if text, ok := args[index].(string); ok {
			return check(text)
		}
		return nil
	}}
}

func checkZoneAt(index int) literalCheck {
	return checkText(index, func(name string) error {
		_, err := loadZone(name)
		return err
	})
}

func checkFormatWith(compile func(string) (timestamp.Format, error)) literalCheck {
	return checkText(1, func(text string) error {
		_, err := compile(text)
		return err
	})
}

// checkCall runs a function whose arguments are all literals.
func checkCall(name string) literalCheck {
	return literalCheck{0, func(args []any) error {
		for _, arg := range args {
			if arg == nil {
				return nil
			}
		}
		_, err := findFunction(name)(&machine{}, args)
		return err
	}}
}

func checkDirectionAt(index int) literalCheck {
	return literalCheck{index, func(args []any) error {
		_, err := getSortSign(args[index:])
		return err
	}}
}

var patternCheck = checkText(1, func(pattern string) error {
	if strings.Contains(pattern, "\b") {
		return errors.New("in quotes, \\b is a backspace; for a word boundary, write \\\\b or put the pattern in backticks")
	}
	_, err := regexp.Compile(pattern)
	return err
})

var replacementCheck = literalCheck{2, func(args []any) error {
	source, isLiteral := args[1].(string)
	replacement, isText := args[2].(string)
	pattern, err := regexp.Compile(source)
	if isLiteral && isText && err == nil {
		_, err = compileReplacement(pattern, replacement)
		return err
	}
	return nil
}}

// literalChecks is by the name of a function, a method or an operator.
var literalChecks = map[string][]literalCheck{
	"matches": {patternCheck}, "regex_find": {patternCheck}, "regex_find_all": {patternCheck}, "regex_groups": {patternCheck},
	"regex_split": {patternCheck}, "regex_replace": {patternCheck, replacementCheck},

	"Format":      {checkText(0, timestamp.CheckLayout)},
	"date":        {checkText(1, timestamp.CheckParseLayout), checkZoneAt(2), checkCall("date")},
	"format_time": {checkFormatWith(timestamp.NewFormat), checkZoneAt(2)},
	"parse_time":  {checkFormatWith(timestamp.NewParseFormat), checkZoneAt(2), checkCall("parse_time")},
	"timezone":    {checkZoneAt(0)},
	"duration":    {checkCall("duration")},

	"sort": {checkDirectionAt(1)}, "sortBy": {checkDirectionAt(2)},
	"round": {{1, func(args []any) error {
		_, err := getPlaces(args[1:])
		return err
	}}},
}

// checkLiterals returns the first error in the literal arguments of a checked tree.
func (s source) checkLiterals(tree ast.Node) (err error) {
	walk(&tree, func(at *ast.Node) {
		name, nodes := callOf(*at)
		switch node := (*at).(type) {
		case *ast.BinaryNode:
			name, nodes = node.Operator, []ast.Node{node.Left, node.Right}
		case *ast.CallNode:
			if name == "" {
				name, nodes = methodName(node.Callee), node.Arguments
			}
		}
		args := make([]any, len(nodes))
		for i, node := range nodes {
			args[i] = literalOf(node).boxed()
		}
		for _, c := range literalChecks[name] {
			if err == nil && c.index < len(args) && args[c.index] != nil {
				if cause := c.check(args); cause != nil {
					err = s.node.ErrorAt(s.offset+s.byteAt(nodes[c.index].Location().From), "%s: %s", name, s.node.Conceal(cause.Error()))
				}
			}
		}
	})
	return err
}
