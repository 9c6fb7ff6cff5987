package expression

import (
	"errors"
	"slices"
)

// makeObject builds a mapping from names and values in turn.
func makeObject(m *machine, args []any) (any, error) {
	made := object{names: make([]string, 0, len(args)/2), values: make([]any, 0, len(args)/2)}
	for pair := range slices.Chunk(args, 2) {
		if err := made.putPair(pair); err != nil {
			return nil, err
		}
	}
	return made, m.accountMemory(made)
}

func (o *object) putPair(pair []any) error {
	if len(pair) != 2 {
		return errors.New("each pair must be a list of a name and a value")
	}
	name, err := fieldName(pair[0])
	if err == nil {
		o.put(name, pair[1])
	}
	return err
}

func keys(o object) (any, error) { return listOf(o.names), nil }

func values(o object) (any, error) { return wrapBuiltin(o.values) }

func toPairs(o object) (any, error) {
	pairs := make([]any, len(o.names))
	for i, name := range o.names {
		pairs[i] = []any{name, o.values[i]}
	}
	return pairs, nil
}

func fromPairs(pairs []any) (any, error) {
	var made object
	for _, item := range pairs {
		pair, _ := item.([]any)
		if err := made.putPair(pair); err != nil {
			return nil, err
		}
	}
	return made, nil
}

func merge(_ *machine, args []any) (any, error) {
	var merged object
	for _, arg := range args {
		o, ok := arg.(object)
		if !ok {
			return nil, newOperandTypeError(args...)
		}
		for i, name := range o.names {
			merged.put(name, o.values[i])
		}
	}
	return merged, nil
}

// keepFields is pick when the named fields are kept, and else omit.
func keepFields(named bool) callFunc {
	return func(m *machine, args []any) (any, error) {
		o, ok := args[0].(object)
		if !ok {
			return nil, newOperandTypeError(args[0])
		}
		list, err := leaves(m, args[1:])
		if err != nil {
			return nil, err
		}
		names, err := textsOf(m, list)
		var kept object
		for i, name := range o.names {
			if slices.Contains(names, name) == named {
				kept.put(name, o.values[i])
			}
		}
		return kept, err
	}
}
