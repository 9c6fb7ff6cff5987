package thrift

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/pipectl/pipectl/pipelines/connectors/thrift/idl"
)

// fromJSON is the decoder's reverse: it reads a t in the form that it has in a
// record. Its errors hold none of the content.
func fromJSON(t *idl.Type, v jsontext.Value) (idl.Value, error) {
	switch t.Kind {
	case idl.Struct, idl.Union:
		return structFromJSON(t, v)
	case idl.List, idl.Set:
		return listFromJSON(t, v)
	case idl.Map:
		if isScalar(t.Key) {
			return objectFromJSON(t, v)
		}
		return pairsFromJSON(t, v)
	}
	text, quoted := string(v), v.Kind() == '"'
	if quoted && json.Unmarshal(v, &text) != nil {
		return nil, newTypeMismatchError(t)
	}
	if textual := wireTypes[t.Kind] == wireTypes[idl.String] || t.Kind == idl.UUID; textual && !quoted {
		return nil, newTypeMismatchError(t)
	}
	return scalarFromText(t, text)
}

func newTypeMismatchError(t *idl.Type) error {
	return fmt.Errorf("the value does not fit the type %s", t.Name)
}

// scalarFromText takes numbers and booleans as text too, which a map's keys are.
func scalarFromText(t *idl.Type, text string) (idl.Value, error) {
	switch t.Kind {
	case idl.String:
		return text, nil
	case idl.Bool:
		if text == "true" || text == "false" {
			return text == "true", nil
		}
	case idl.Binary:
		if data, err := base64.StdEncoding.DecodeString(text); err == nil {
			return string(data), nil
		}
	case idl.UUID:
		if id, err := uuid.Parse(text); err == nil {
			return id, nil
		}
	case idl.Double:
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return f, nil
		}
	default:
		if n, ok := t.MemberNumber(text); ok {
			return n, nil
		}
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && t.Kind.Holds(n) {
			return n, nil
		}
	}
	return nil, newTypeMismatchError(t)
}

func listFromJSON(t *idl.Type, v jsontext.Value) (idl.Value, error) {
	var items []jsontext.Value
	if v.Kind() != '[' || json.Unmarshal(v, &items) != nil {
		return nil, newTypeMismatchError(t)
	}
	list := make([]idl.Value, len(items))
	for i, item := range items {
		var err error
		if list[i], err = fromJSON(t.Item, item); err != nil {
			return nil, prefixErrorIndex(i, err)
		}
	}
	return list, nil
}

func objectFromJSON(t *idl.Type, v jsontext.Value) (idl.Value, error) {
	var members map[string]jsontext.Value
	if v.Kind() != '{' || json.Unmarshal(v, &members) != nil {
		return nil, newTypeMismatchError(t)
	}
	entries := make([]idl.Entry, len(members))
	for i, name := range slices.Sorted(maps.Keys(members)) {
		key, keyErr := scalarFromText(t.Key, name)
		value, valueErr := fromJSON(t.Item, members[name])
		if err := cmp.Or(keyErr, valueErr); err != nil {
			return nil, prefixErrorIndex(i, err)
		}
		entries[i] = idl.Entry{Key: key, Value: value}
	}
	return entries, nil
}

func pairsFromJSON(t *idl.Type, v jsontext.Value) (idl.Value, error) {
	var pairs []map[string]jsontext.Value
	if v.Kind() != '[' || json.Unmarshal(v, &pairs) != nil {
		return nil, newTypeMismatchError(t)
	}
	entries := make([]idl.Entry, len(pairs))
	for i, pair := range pairs {
		key, keyErr := fromJSON(t.Key, pair["key"])
		value, valueErr := fromJSON(t.Item, pair["value"])
		if err := cmp.Or(prefixErrorPath("key", keyErr), prefixErrorPath("value", valueErr)); err != nil {
			return nil, prefixErrorIndex(i, err)
		}
		entries[i] = idl.Entry{Key: key, Value: value}
	}
	return entries, nil
}

func structFromJSON(t *idl.Type, v jsontext.Value) (idl.Value, error) {
	var members map[string]jsontext.Value
	if v.Kind() != '{' || json.Unmarshal(v, &members) != nil {
		return nil, newTypeMismatchError(t)
	}
	fields := map[*idl.Field]idl.Value{}
	for _, f := range t.Fields {
		member, given := members[f.Name]
		delete(members, f.Name)
		if given && member.Kind() != 'n' {
			var err error
			if fields[f], err = fromJSON(f.Type, member); err != nil {
				return nil, prefixErrorPath(f.Name, err)
			}
		} else if f.Default != nil && t.Kind != idl.Union {
			fields[f] = f.Default
		}
	}
	if len(members) > 0 {
		return nil, fmt.Errorf("the value has a field that %s lacks", t.Name)
	}
	return fields, t.CheckPresent(slices.Collect(maps.Keys(fields)))
}
