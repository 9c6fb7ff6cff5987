package sql

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

var (
	errNotList    = errors.New("expected a list")
	errRaggedList = errors.New("the nested lists of an array must be of equal length and depth, and not empty")
)

// convertArray writes a list, or its JSON text, as a PostgreSQL array, whose items are checked like any value.
func (t *columnType) convertArray(list expression.Datum, arena *record.Arena) (cell, error) {
	if list.Kind == expression.Text {
		if parsed := jsontext.Value(slices.Clone(list.Data)); parsed.IsValid() && parsed.Compact() == nil {
			list = expression.DatumOf(record.Value{Data: parsed, Format: record.JSON})
		}
	}
	if !list.IsList() {
		return cell{}, errNotList
	}
	array, _, err := t.appendArray(nil, list, arena)
	return newTextCell(array), err
}

// appendArray also returns the length of each dimension. The server would reshape some ragged lists.
func (t *columnType) appendArray(array []byte, list expression.Datum, arena *record.Arena) (_ []byte, dimensions []int, err error) {
	array = append(array, '{')
	itemCount := 0
	for item := range list.Items() {
		if itemCount > 0 {
			array = append(array, ',')
		}
		var itemDimensions []int
		if item.IsList() && t.item.family != jsonFamily {
			array, itemDimensions, err = t.appendArray(array, item, arena)
		} else {
			array, err = t.item.appendArrayItem(array, &item, arena)
		}
		if err != nil {
			return nil, nil, err
		}
		if itemCount > 0 && !slices.Equal(itemDimensions, dimensions) || slices.Contains(itemDimensions, 0) {
			return nil, nil, errRaggedList
		}
		itemCount, dimensions = itemCount+1, itemDimensions
	}
	return append(array, '}'), append(dimensions, itemCount), nil
}

func (t *columnType) appendArrayItem(array []byte, item *expression.Datum, arena *record.Arena) ([]byte, error) {
	if item.Kind == expression.Nil {
		return append(array, "NULL"...), nil
	}
	var c cell
	err := t.convert(&c, item, arena)
	array = append(array, '"')
	for _, b := range c.appendPostgres(nil) {
		if b == '"' || b == '\\' {
			array = append(array, '\\')
		}
		array = append(array, b)
	}
	return append(array, '"'), err
}
