package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"github.com/pipectl/pipectl/pipelines/record"
)

const int64Size = 8

var errNotInt64 = errors.New("the format int64 takes an integer that fits 64 bits; convert with int()")

func decodeInt64(arena *record.Arena, data []byte) (record.Value, error) {
	if len(data) != int64Size {
		return record.Value{}, fmt.Errorf("the format int64 needs %d bytes, not %d", int64Size, len(data))
	}
	var room [len("-9223372036854775808")]byte
	digits := strconv.AppendInt(room[:0], int64(binary.BigEndian.Uint64(data)), 10)
	return record.Value{Data: arena.Copy(digits), Format: record.JSON}, nil
}

func appendInt64(dst []byte, v record.Value) ([]byte, error) {
	n, err := strconv.ParseInt(string(bytes.TrimSpace(v.Data)), 10, 64)
	if err != nil || v.Format != record.JSON {
		return dst, errNotInt64
	}
	return binary.BigEndian.AppendUint64(dst, uint64(n)), nil
}
