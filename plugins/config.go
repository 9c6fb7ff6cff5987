package plugins

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// decodeConfig fills target, which may be nil. Its errors quote no value,
// because any may be a secret.
func decodeConfig(config []byte, target any) error {
	if target == nil {
		target = &struct{}{}
	}
	decoder := json.NewDecoder(bytes.NewReader(config))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(target)
	if err == nil {
		return nil
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		given, _, _ := strings.Cut(mismatch.Value, " ")
		if mismatch.Type.Kind() == reflect.String && (given == "number" || given == "bool") {
			given += "; put it in quotes"
		}
		return fmt.Errorf("config: %s takes %s, not this %s", mismatch.Field, mismatch.Type, given)
	}
	if key, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fmt.Errorf("config: unknown key %s; it takes %s", key, cmp.Or(strings.Join(listKeys(target), ", "), "none"))
	}
	return fmt.Errorf("config: %w", err)
}

func listKeys(target any) (keys []string) {
	t := reflect.TypeOf(target).Elem()
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.IsExported() && !field.Anonymous && name != "-" {
			keys = append(keys, cmp.Or(name, strings.ToLower(field.Name)))
		}
	}
	return keys
}
