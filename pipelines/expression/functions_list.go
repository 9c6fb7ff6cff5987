package expression

import (
	"cmp"
	"errors"
	"hash/maphash"
	"math"
	"slices"
	"time"
	"unicode/utf8"
)

func length(v any) (any, error) {
	switch v := v.(type) {
	case string:
		return utf8.RuneCountInString(v), nil
	case []any:
		return len(v), nil
	case object:
		return len(v.names), nil
	default:
		return nil, newOperandTypeError(v)
	}
}

func itemAt(index int) callFunc {
	return func(_ *machine, args []any) (any, error) {
		if _, isMapping := args[0].(object); isMapping {
			return nil, newOperandTypeError(args...)
		}
		return getMember(args[0], index)
	}
}

// requireOrdered checks that all items can be compared with each other.
func requireOrdered(items []any) error {
	for _, item := range items {
		if _, ordered := compare(items[0], item); !ordered {
			return newOrderingError(items[0], item)
		}
	}
	return nil
}

func sortList(_ *machine, args []any) (any, error) {
	items, ok := args[0].([]any)
	if !ok {
		return nil, newNotListError(args[0])
	}
	return sortBy(items, items, args[1:])
}

// sortKeyed sorts a list of [key, item] pairs, and returns the items.
func sortKeyed(_ *machine, args []any) (any, error) {
	keys, items := unzip(args[0])
	return sortBy(keys, items, args[1:])
}

func unzip(pairs any) (keys, items []any) {
	for _, pair := range pairs.([]any) {
		keys, items = append(keys, pair.([]any)[0]), append(items, pair.([]any)[1])
	}
	return keys, items
}

// sortBy is stable, so that a replay gives the same order.
func sortBy(keys, items, direction []any) (any, error) {
	sign, err := getSortSign(direction)
	if err = cmp.Or(err, requireOrdered(keys)); err != nil {
		return nil, err
	}
	ranks := make([]int, len(keys))
	for i := range ranks {
		ranks[i] = i
	}
	slices.SortStableFunc(ranks, func(i, j int) int {
		order, _ := compare(keys[i], keys[j])
		return sign * order
	})
	sorted := make([]any, len(ranks))
	for i, rank := range ranks {
		sorted[i] = items[rank]
	}
	return sorted, nil
}

func getSortSign(direction []any) (int, error) {
	switch {
	case len(direction) == 0 || direction[0] == "asc":
		return 1, nil
	case direction[0] == "desc":
		return -1, nil
	default:
		return 0, errors.New(`the order must be "asc" or "desc"`)
	}
}

// groupKeyed groups a list of [key, item] pairs, in order of first appearance.
func groupKeyed(_ *machine, args []any) (any, error) {
	keys, items := unzip(args[0])
	var groups object
	for i, key := range keys {
		name, err := fieldName(key)
		if err != nil {
			return nil, err
		}
		group, _ := groups.get(name).([]any)
		groups.put(name, append(group, items[i]))
	}
	return groups, nil
}

func uniq(items []any) (any, error) {
	kept := []any{}
	seen := map[uint64][]any{}
	for _, item := range items {
		hash := hashOf(item, hashDepth)
		if !slices.ContainsFunc(seen[hash], func(other any) bool { return equal(item, other) }) {
			seen[hash] = append(seen[hash], item)
			kept = append(kept, item)
		}
	}
	return kept, nil
}

const hashDepth = 4

// hashOf is the same for equal values.
func hashOf(v any, depth int) (hash uint64) {
	if depth == 0 {
		return 0
	}
	switch v := v.(type) {
	case string, typedText, time.Time, time.Duration:
		text, _ := textOf(asTemporal(v))
		return hashText(text)
	case []any:
		for _, item := range v {
			hash = 31*hash + hashOf(item, depth-1)
		}
	case object:
		for i, name := range v.names {
			hash += hashText(name) * (1 + hashOf(v.values[i], depth-1))
		}
	default:
		if n, whole := toInteger(v); whole {
			return uint64(n)
		}
		return math.Float64bits(numberOf(v).float())
	}
	return hash
}

func hashText(text string) uint64 { return maphash.String(hashSeed, text) }

var hashSeed = maphash.MakeSeed()
