package expression

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// registryFormat returns the format that data seems to have, if it starts with
// Confluent's header: a zero and a schema's id.
func registryFormat(data []byte) (format string, id uint32) {
	const headerSize = 5
	if len(data) < headerSize || data[0] != 0 {
		return "", 0
	}
	switch id, rest := binary.BigEndian.Uint32(data[1:]), data[headerSize:]; {
	case id == 0:
		return "", 0
	case isValid(rest):
		return "json_schema", id
	case isProtobuf(rest):
		return "protobuf", id
	default:
		return "avro", id
	}
}

// isProtobuf reports whether data is the indexes of a message, and then whole fields.
func isProtobuf(data []byte) bool {
	const deepest = 3
	count, size := binary.Varint(data)
	if size != 1 || count < 0 || count > deepest || len(data) <= int(count)+1 {
		return false
	}
	for data = data[1+count:]; len(data) > 0; data = data[size:] {
		if _, _, size = protowire.ConsumeField(data); size < 0 {
			return false
		}
	}
	return true
}
