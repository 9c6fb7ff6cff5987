package schema

import (
	"cmp"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// scalarType is a Go type that is read from the text of a scalar.
type scalarType struct {
	name      string         // in the reference
	expected  string         // in a message, after "must be"
	jsonTypes []string       // what an editor's YAML parser may make of it
	syntax    *regexp.Regexp // nil for any text
	ordered   bool           // min and max apply

	// set stores text that matches syntax, and reports whether it is in range.
	set func(target reflect.Value, text string) bool
}

const digitsPattern = `[0-9]+(_[0-9]+)*`

var (
	stringType = &scalarType{
		name: "string", expected: "text", jsonTypes: []string{"string", "number", "boolean"}, set: setString,
	}
	secretType = &scalarType{
		name: "secret", expected: "text", jsonTypes: stringType.jsonTypes, set: setString,
	}
	booleanType = &scalarType{
		name: "boolean", expected: "true or false", jsonTypes: []string{"boolean", "string"},
		syntax: anchorPattern(`true|True|TRUE|false|False|FALSE`), set: setBoolean,
	}
	integerType = &scalarType{
		name: "integer", expected: "an integer", jsonTypes: []string{"integer", "string"},
		syntax: anchorPattern(`[-+]?` + digitsPattern), ordered: true, set: setInteger,
	}
	numberType = &scalarType{
		name: "number", expected: "a number", jsonTypes: []string{"number", "string"},
		syntax: anchorPattern(`[-+]?(` + digitsPattern + `(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?`), ordered: true, set: setNumber,
	}
	durationType = &scalarType{
		name: "duration", expected: "a duration with a unit, such as 250ms, 5m or 7d", jsonTypes: []string{"string", "integer"},
		syntax: anchorPattern(durationPattern), ordered: true, set: setMeasured(durationUnits),
	}
	sizeType = &scalarType{
		name: "size", expected: "a size, such as 64KiB, 1GB or a number of bytes", jsonTypes: []string{"string", "integer"},
		syntax: anchorPattern(sizePattern), ordered: true, set: setMeasured(sizeUnits),
	}
)

func anchorPattern(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(` + pattern + `)$`) }

// scalarTypeOf returns nil if t is no scalar.
func scalarTypeOf(t reflect.Type) *scalarType {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[Secret]():
		return secretType
	case t == reflect.TypeFor[time.Duration]():
		return durationType
	case t == reflect.TypeFor[Size]():
		return sizeType
	case t.Kind() == reflect.String:
		return stringType
	case t.Kind() == reflect.Bool:
		return booleanType
	case zero.CanInt(), zero.CanUint():
		return integerType
	case zero.CanFloat():
		return numberType
	}
	return nil
}

func (t *scalarType) matches(text string) bool { return t.syntax == nil || t.syntax.MatchString(text) }

func setString(target reflect.Value, text string) bool {
	target.SetString(text)
	return true
}

func setBoolean(target reflect.Value, text string) bool {
	target.SetBool(strings.EqualFold(text, "true"))
	return true
}

func setInteger(target reflect.Value, text string) bool {
	text = strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+")
	if target.CanUint() {
		number, err := strconv.ParseUint(text, 10, target.Type().Bits())
		target.SetUint(number)
		return err == nil
	}
	number, err := strconv.ParseInt(text, 10, target.Type().Bits())
	target.SetInt(number)
	return err == nil
}

func setNumber(target reflect.Value, text string) bool {
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), target.Type().Bits())
	target.SetFloat(number)
	return err == nil
}

func setMeasured(units []unit) func(reflect.Value, string) bool {
	return func(target reflect.Value, text string) bool {
		amount, fits := measure(text, units)
		target.SetInt(amount)
		return fits
	}
}

// compare orders two values of one ordered type.
func compare(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	default:
		return cmp.Compare(a.Float(), b.Float())
	}
}
