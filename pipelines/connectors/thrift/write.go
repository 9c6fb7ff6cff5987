package thrift

import (
	"errors"

	apache "github.com/apache/thrift/lib/go/thrift"
	"github.com/google/uuid"

	"github.com/pipectl/pipectl/pipelines/connectors/thrift/idl"
)

var wireTypes = [...]apache.TType{
	idl.Bool: apache.BOOL, idl.I8: apache.BYTE, idl.I16: apache.I16, idl.I32: apache.I32, idl.I64: apache.I64,
	idl.Double: apache.DOUBLE, idl.String: apache.STRING, idl.Binary: apache.STRING, idl.UUID: apache.UUID,
	idl.Enum: apache.I32, idl.List: apache.LIST, idl.Set: apache.SET, idl.Map: apache.MAP,
	idl.Struct: apache.STRUCT, idl.Union: apache.STRUCT,
}

func isScalar(t *idl.Type) bool { return t.Item == nil && wireTypes[t.Kind] != apache.STRUCT }

// write encodes a value that is known to be a t. Both protocols mark no end but a struct's.
func write(p apache.TProtocol, t *idl.Type, v idl.Value) error {
	switch t.Kind {
	case idl.Bool:
		return p.WriteBool(noContext, v.(bool))
	case idl.I8:
		return p.WriteByte(noContext, int8(v.(int64)))
	case idl.I16:
		return p.WriteI16(noContext, int16(v.(int64)))
	case idl.I32, idl.Enum:
		return p.WriteI32(noContext, int32(v.(int64)))
	case idl.I64:
		return p.WriteI64(noContext, v.(int64))
	case idl.Double:
		return p.WriteDouble(noContext, v.(float64))
	case idl.String, idl.Binary:
		return p.WriteString(noContext, v.(string))
	case idl.UUID:
		return p.WriteUUID(noContext, apache.Tuuid(v.(uuid.UUID)))
	case idl.List, idl.Set:
		return writeList(p, t, v.([]idl.Value))
	case idl.Map:
		return writeMap(p, t, v.([]idl.Entry))
	default:
		return writeStruct(p, t, v.(map[*idl.Field]idl.Value))
	}
}

func writeList(p apache.TProtocol, t *idl.Type, items []idl.Value) error {
	err := p.WriteListBegin(noContext, wireTypes[t.Item.Kind], len(items))
	for _, item := range items {
		err = errors.Join(err, write(p, t.Item, item))
	}
	return err
}

func writeMap(p apache.TProtocol, t *idl.Type, entries []idl.Entry) error {
	err := p.WriteMapBegin(noContext, wireTypes[t.Key.Kind], wireTypes[t.Item.Kind], len(entries))
	for _, entry := range entries {
		err = errors.Join(err, write(p, t.Key, entry.Key), write(p, t.Item, entry.Value))
	}
	return err
}

func writeStruct(p apache.TProtocol, t *idl.Type, fields map[*idl.Field]idl.Value) error {
	err := p.WriteStructBegin(noContext, t.Name)
	for _, f := range t.Fields {
		if v := fields[f]; v != nil {
			err = errors.Join(err, p.WriteFieldBegin(noContext, f.Name, wireTypes[f.Type.Kind], f.ID), write(p, f.Type, v))
		}
	}
	return errors.Join(err, p.WriteFieldStop(noContext), p.WriteStructEnd(noContext))
}
