package expression

import (
	"fmt"

	"github.com/pipectl/pipectl/pipelines/record"
)

// EachField visits the fields of v, which is nil, text or JSON, and must be a
// mapping. A name is unquoted, and a value is valid JSON, with its tags. What was visited
// counts only if there is no error.
func EachField(v record.Value, visit func(name, value []byte)) error {
	data, i := v.Data, skipSpace(v.Data, 0)
	switch opens := byteAt(data, i); {
	case v.IsNil():
		return newNotMappingError("a tombstone")
	case v.IsText():
		return newNotMappingError("text")
	case v.Format == record.JSON && (record.HasTags(data) || opens != '{' && !isValid(data)):
		return newNotJSONError(valueRoot, data)
	case opens == 'n':
		return newNotMappingError("null")
	case opens != '{':
		return newNotMappingError(describeJSON(opens))
	}
	var more bool
	for i, more = firstEntry(data, i, '}'); more; i, more = nextEntry(data, i, '}') {
		name, start := scanName(data, i)
		if i = skipValue(data, start, 1); i != invalid {
			visit(name, data[start:i])
		}
	}
	if !endsAt(data, i) {
		return newNotJSONError(valueRoot, data)
	}
	return nil
}

func newNotMappingError(what string) error {
	return fmt.Errorf("the value must be a mapping, such as a map step makes, but is %s", what)
}
