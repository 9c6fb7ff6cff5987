package sql

import (
	"math"
	"regexp"
	"strings"
	"time"
)

// A mysqlColumn is a row of information_schema.columns.
type mysqlColumn struct {
	// dataType is the bare name, and declaration also has its arguments.
	dataType, declaration, length, scale, timeScale, characterSet string
	isNullable                                                    bool
}

func (c mysqlColumn) toColumnType() columnType {
	name, resolution := c.dataType, getResolution(findNumber(c.timeScale))
	switch {
	case strings.HasPrefix(c.declaration, "tinyint(1)") || c.declaration == "bit(1)":
		return columnType{family: booleanFamily}
	case name == "bit": // which would take -1 for all ones
		return columnType{family: integerFamily, most: math.MaxInt64}
	case name == "year": // which would take 24 for 2024
		return columnType{family: integerFamily, least: 1901, most: 2155}
	case strings.HasSuffix(name, "int") && !strings.HasSuffix(name, "point"):
		return columnType{family: integerFamily}
	case name == "float" || name == "double":
		return columnType{family: floatFamily, single: name == "float", hasScale: c.scale != "", scale: findNumber(c.scale)}
	case name == "decimal":
		return columnType{family: decimalFamily, scale: findNumber(c.scale)}
	case name == "datetime" || name == "timestamp":
		// MariaDB stores the current time for NULL in a TIMESTAMP NOT NULL.
		return columnType{family: timestampFamily, resolution: resolution, timeLayout: "2006-01-02 15:04:05.999999", rejectsNil: !c.isNullable}
	case name == "date":
		return columnType{family: dateFamily}
	case name == "time":
		const limit = 839*time.Hour - 1
		return columnType{family: clockFamily, resolution: resolution, minDuration: -limit, maxDuration: limit}
	case name == "enum" || name == "set":
		return columnType{family: textFamily, choices: parseMySQLChoices(c.declaration), isSet: name == "set"}
	case name == "json":
		return columnType{family: jsonFamily}
	case name == "binary":
		return columnType{family: binaryFamily, length: findNumber(c.length)}
	case strings.HasSuffix(name, "blob") || name == "varbinary":
		return columnType{family: binaryFamily}
	case name == "char":
		return columnType{family: textFamily, length: findNumber(c.length), padding: strippedPadding, isCollated: true}
	case strings.HasSuffix(name, "text") && strings.HasPrefix(c.characterSet, "utf8"):
		return columnType{family: textFamily, maxBytes: findNumber(c.length), isCollated: true}
	case strings.HasSuffix(name, "text") || name == "varchar":
		return columnType{family: textFamily, length: findNumber(c.length), isCollated: true}
	default:
		return columnType{family: literalFamily}
	}
}

var (
	mysqlChoice    = regexp.MustCompile(`'((?:[^']|'')*)'`)
	mysqlUnescaper = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r")
)

// parseMySQLChoices reads a declaration such as enum('a','b').
func parseMySQLChoices(declaration string) (choices []string) {
	for _, match := range mysqlChoice.FindAllStringSubmatch(declaration, -1) {
		choices = append(choices, mysqlUnescaper.Replace(match[1]))
	}
	return choices
}
