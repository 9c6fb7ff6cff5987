package thrift

import (
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines/connectors/thrift/idl"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

func (d *decoder) scalar(t *idl.Type) error {
	switch t.Kind {
	case idl.Bool:
		b, err := d.in.ReadBool(noContext)
		d.json = strconv.AppendBool(d.json, b)
		return err
	case idl.Double:
		f, err := d.in.ReadDouble(noContext)
		d.json = appendDouble(d.json, f)
		return err
	case idl.String:
		text, err := d.in.ReadBinary(noContext)
		if err != nil {
			return err
		}
		if d.json, err = jsontext.AppendQuote(d.json, text); err != nil {
			return errors.New("the string is not UTF-8; declare it as binary")
		}
		return nil
	case idl.Binary:
		data, err := d.in.ReadBinary(noContext)
		d.json = transcode.AppendBytes(d.json, data)
		return err
	case idl.UUID:
		id, err := d.in.ReadUUID(noContext)
		d.json = appendName(d.json, id.String())
		return err
	}
	n, err := d.integer(t.Kind)
	if name := t.MemberName(n); name != "" {
		d.json = appendName(d.json, name)
	} else {
		d.json = strconv.AppendInt(d.json, n, 10)
	}
	return err
}

func (d *decoder) integer(kind idl.Kind) (int64, error) {
	switch kind {
	case idl.I8:
		n, err := d.in.ReadByte(noContext)
		return int64(n), err
	case idl.I16:
		n, err := d.in.ReadI16(noContext)
		return int64(n), err
	case idl.I64:
		return d.in.ReadI64(noContext)
	default:
		n, err := d.in.ReadI32(noContext)
		return int64(n), err
	}
}

// appendName quotes text that needs no escapes.
func appendName(dst []byte, name string) []byte {
	return append(append(append(dst, '"'), name...), '"')
}

// appendDouble encodes NaN and the infinities as Thrift's JSON protocol does.
func appendDouble(dst []byte, f float64) []byte {
	if number, err := expression.AppendFloat(dst, f); err == nil {
		return number
	}
	return transcode.AppendFloat(dst, f, 64)
}
