package expression

import "slices"

// An object is a mapping that keeps its order. With nil, bool, int, decimal.Decimal,
// float64, numeral, string, typedText, time.Time, time.Duration, zone and []any it makes up
// all that an expression can contain. None of them is changed once expr has seen it.
type object struct {
	names  []string
	values []any
	// index is built once a search through names would be slow.
	index map[string]int
	// source is the JSON that the object was read from, if any.
	source string
}

const indexFrom = 16

func (o *object) find(name string) int {
	if o.index == nil {
		return slices.Index(o.names, name)
	}
	if i, ok := o.index[name]; ok {
		return i
	}
	return -1
}

func (o *object) get(name string) any {
	if i := o.find(name); i >= 0 {
		return o.values[i]
	}
	return nil
}

// put adds a field. An existing name keeps its index.
func (o *object) put(name string, value any) {
	if i := o.find(name); i >= 0 {
		o.values[i] = value
		return
	}
	o.names = append(o.names, name)
	o.values = append(o.values, value)
	if o.index == nil && len(o.names) >= indexFrom {
		o.index = map[string]int{}
	}
	for i := len(o.index); o.index != nil && i < len(o.names); i++ {
		o.index[o.names[i]] = i
	}
}

// fieldName turns text, a number or a boolean into the name of a field.
func fieldName(v any) (string, error) {
	switch v.(type) {
	case []any, object:
		return "", newOperandTypeError(v)
	default:
		return textOf(v)
	}
}
