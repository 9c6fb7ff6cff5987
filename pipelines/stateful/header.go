package stateful

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/pipectl/pipectl/pipelines/wire"
)

// formatVersion is the first byte of every shuffle batch and every stored value. Each
// version only adds to the one before, so one reader serves them all.
const formatVersion = 2

const headerSize = 5

// A FormatHeader starts all data of a step: the format version, and the checksum of the
// step's signature.
type FormatHeader uint32

// NewFormatHeader returns the header for a [pipelines.StateSpec] with that Signature.
func NewFormatHeader(signature string) FormatHeader {
	return FormatHeader(crc32.ChecksumIEEE([]byte(signature)))
}

// Append appends the header to dst.
func (h FormatHeader) Append(dst []byte) []byte {
	return binary.BigEndian.AppendUint32(append(dst, formatVersion), uint32(h))
}

// Strip checks that data starts with the header, and returns what follows it.
func (h FormatHeader) Strip(data []byte) ([]byte, error) {
	switch {
	case len(data) < headerSize:
		return nil, wire.ErrCorrupt
	case data[0] == 0 || data[0] > formatVersion:
		return nil, fmt.Errorf("the data has format %d, and this pipectl reads formats 1 to %d", data[0], formatVersion)
	case binary.BigEndian.Uint32(data[1:]) != uint32(h):
		return nil, errors.New("the stored state has other fields, functions or windows; restore the step's configuration, or delete the state with `pipectl reset`")
	}
	return data[headerSize:], nil
}
