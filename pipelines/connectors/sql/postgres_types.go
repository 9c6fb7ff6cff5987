package sql

import (
	"math"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines/timestamp"
)

// postgresType reads a type's name and its modifier, which is -1 if it has none. That of money is its scale.
func postgresType(name string, modifier int) columnType {
	const header = 4 // which the modifiers of text and decimals count in
	switch name {
	case "int2":
		return columnType{family: integerFamily, packing: packedInt16, least: math.MinInt16, most: math.MaxInt16}
	case "int4":
		return columnType{family: integerFamily, packing: packedInt32, least: math.MinInt32, most: math.MaxInt32}
	case "int8":
		return columnType{family: integerFamily, packing: packedWord, least: math.MinInt64, most: math.MaxInt64}
	case "oid": // which would take -1 for 4294967295
		return columnType{family: integerFamily, most: math.MaxUint32}
	case "bool":
		return columnType{family: booleanFamily, packing: packedBool, most: 1}
	case "float4":
		return columnType{family: floatFamily, packing: packedFloat32, single: true, allowsInfinity: true, allowsNaN: true}
	case "float8":
		return columnType{family: floatFamily, packing: packedWord, allowsInfinity: true, allowsNaN: true}
	case "numeric":
		if modifier < 0 {
			return columnType{family: decimalFamily, scale: anyScale, allowsInfinity: true, allowsNaN: true}
		}
		return columnType{family: decimalFamily, scale: ((modifier-header)&0x7ff ^ 0x400) - 0x400, allowsNaN: true} // eleven bits, signed
	case "money": // whose input follows lc_monetary, where a point may separate thousands
		return columnType{family: decimalFamily, scale: modifier, cast: "::numeric::money"}
	case "timestamp", "timestamptz":
		return columnType{family: timestampFamily, packing: packedTimestamp, resolution: getPostgresResolution(modifier), timeLayout: time.RFC3339Nano}
	case "time":
		return columnType{family: clockFamily, resolution: getPostgresResolution(modifier), maxDuration: timestamp.Day}
	case "timetz":
		return columnType{family: zonedClockFamily, resolution: getPostgresResolution(modifier)}
	case "interval":
		return columnType{family: intervalFamily, resolution: getIntervalResolution(modifier)}
	case "date":
		return columnType{family: dateFamily}
	case "json":
		return columnType{family: jsonFamily, packing: packedBytes}
	case "jsonb":
		return columnType{family: jsonFamily, packing: packedJSONB}
	case "bytea":
		return columnType{family: binaryFamily, packing: packedBytes}
	case "text", "varchar":
		return columnType{family: textFamily, packing: packedBytes, length: max(0, modifier-header)}
	case "bpchar":
		return columnType{family: textFamily, packing: packedBytes, length: max(0, modifier-header), padding: spacePadding}
	case "name": // this and the next truncate silently
		return columnType{family: textFamily, maxBytes: 63}
	case "char":
		return columnType{family: textFamily, maxBytes: 1}
	case "bit", "varbit":
		return columnType{family: bitStringFamily}
	case "uuid", "inet", "cidr", "macaddr", "macaddr8", "point", "line", "lseg", "box", "path", "polygon", "circle", "tsvector", "tsquery":
		return columnType{family: literalFamily}
	}
	if strings.HasSuffix(name, "range") {
		return columnType{family: literalFamily}
	}
	return columnType{family: textFamily} // an enum, or an extension's type, which may take JSON
}

// getPostgresResolution reads a count of fractional digits. Any above 6, or -1, is the default.
func getPostgresResolution(digitCount int) time.Duration {
	if digitCount < 0 || digitCount > 6 {
		return time.Microsecond
	}
	return getResolution(digitCount)
}

// getIntervalResolution reads a modifier, which has a mask of fields above 16 bits of precision.
func getIntervalResolution(modifier int) time.Duration {
	const day, hour, minute, second = 1 << 3, 1 << 10, 1 << 11, 1 << 12
	switch fields := modifier >> 16; {
	case fields&second != 0:
		return getPostgresResolution(modifier & 0xffff)
	case fields&minute != 0:
		return time.Minute
	case fields&hour != 0:
		return time.Hour
	case fields&day != 0:
		return timestamp.Day
	default:
		return 0
	}
}
