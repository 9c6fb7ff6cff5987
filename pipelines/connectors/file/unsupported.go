package file

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A unsupportedFormat is a format other than lines of text, detected by a file's extension or magic bytes.
type unsupportedFormat struct {
	name       string
	extensions []string
	// magic matches the first bytes, as Latin-1. It is nil if they are not distinctive.
	magic *regexp.Regexp
	// hint describes how to convert the file.
	hint string
}

const (
	convertHint    = "convert it to CSV or JSON Lines first"
	decompressHint = "decompress it first"
	unpackHint     = "unpack it first"
	// magicSize is enough for the magic of tar, which is the farthest from the start.
	magicSize = 265
)

func newUnsupportedFormat(name, extensions, magic, hint string) unsupportedFormat {
	f := unsupportedFormat{name: name, extensions: strings.Fields(extensions), hint: hint}
	if magic != "" {
		f.magic = regexp.MustCompile(`(?s)^(?:` + magic + `)`)
	}
	return f
}

// Where a magic is letters, a control byte must follow it, so that no text matches.
var unsupportedFormats = []unsupportedFormat{
	newUnsupportedFormat("gzip", ".gz .gzip", `\x1f\x8b`, "it is decompressed only in a file whose name ends with .gz"),
	newUnsupportedFormat("Zstandard", ".zst .zstd", `\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18`, "it is decompressed only in a file whose name ends with .zst"),
	newUnsupportedFormat("bzip2", ".bz2", `BZh[1-9](1AY&SY|\x17rE8P)`, "it is decompressed only in a file whose name ends with .bz2"),
	newUnsupportedFormat("xz or LZMA", ".xz .lzma .lz", `\xfd7zXZ\x00|\x5d\x00\x00|LZIP\x01`, decompressHint),
	newUnsupportedFormat("LZ4", ".lz4", `\x04\x22\x4d\x18|\x02\x21\x4c\x18`, decompressHint),
	newUnsupportedFormat("Snappy", ".snappy .sz .s2", `\xff\x06\x00\x00(sNaPpY|S2sTwO)|\x82SNAPPY\x00`, decompressHint),
	newUnsupportedFormat("compressed data", ".br .lzo .deflate .zlib .zz", `\x1f\x9d|\x89LZO\x00`, decompressHint),
	newUnsupportedFormat("a spreadsheet or a zip archive", ".xlsx .xlsm .xlsb .xls .ods .zip", `PK\x03\x04|PK\x05\x06|\xd0\xcf\x11\xe0`, "save it as CSV, or unpack it"),
	newUnsupportedFormat("an archive", ".tar .tgz .tbz2 .txz .7z .rar", `.{257}ustar(\x00|  \x00)|7z\xbc\xaf\x27\x1c|Rar!\x1a\x07`, unpackHint),
	newUnsupportedFormat("Parquet", ".parquet .parq", `PAR[1E].{0,16}[\x00-\x08\x15]`, convertHint),
	newUnsupportedFormat("Avro", ".avro", `Obj\x01`, convertHint),
	newUnsupportedFormat("ORC", ".orc", `ORC.{0,16}[\x00-\x08]`, convertHint),
	newUnsupportedFormat("Arrow", ".arrow .arrows .feather", `ARROW1\x00`, convertHint),
	newUnsupportedFormat("a database", ".sqlite .sqlite3 .duckdb", `SQLite format 3\x00|.{8}DUCK.\x00`, convertHint),
	newUnsupportedFormat("a binary serialization", ".msgpack .cbor .bson .pb .pkl .pickle .npy .h5", "", convertHint),
	newUnsupportedFormat("a PDF or Word document", ".pdf .docx", `%PDF-\d\.\d`, convertHint),
}

// findUnsupportedFormat returns the format that the extension of path names, or nil.
func findUnsupportedFormat(path string) *unsupportedFormat {
	extension := lowerExtension(path)
	// Two letters may be a country, as in example.com.br, unless they follow a format's extension.
	inner := fileFormat("").orByExtension(strings.TrimSuffix(path, filepath.Ext(path)))
	if inner == formatText && slices.Contains([]string{".br", ".sz"}, extension) {
		return nil
	}
	if i := slices.IndexFunc(unsupportedFormats, func(f unsupportedFormat) bool { return slices.Contains(f.extensions, extension) }); i >= 0 {
		return &unsupportedFormats[i]
	}
	return nil
}

// checkMagic fails if head, the first bytes of an input, shows a foreign format.
func checkMagic(head []byte) error {
	var latin1 []byte
	for _, c := range head[:min(len(head), magicSize)] {
		latin1 = utf8.AppendRune(latin1, rune(c))
	}
	for _, f := range unsupportedFormats {
		if f.magic != nil && f.magic.Match(latin1) {
			return fmt.Errorf("this is %s, and not text; %s", f.name, f.hint)
		}
	}
	if bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")) {
		return errors.New("this is UTF-32, which cannot be read; convert it to UTF-8 first")
	}
	return nil
}

// checkSourceName fails if an input has no `format` and its extension indicates an unsupported one.
func checkSourceName(path string) error {
	if f := findUnsupportedFormat(trimCompression(path)); f != nil {
		return fmt.Errorf("the name %s indicates %s, which this source cannot read; %s, or set `format` if the file is text", filepath.Base(path), f.name, f.hint)
	}
	return nil
}

// checkSinkName fails if the extension of path indicates a format that the sink does not write.
func checkSinkName(path string) error {
	if f := findUnsupportedFormat(path); f != nil {
		return fmt.Errorf("the extension %s indicates %s, but this sink writes only uncompressed text; end the path with .jsonl, .csv, .tsv or .txt",
			lowerExtension(path), f.name)
	}
	return nil
}

// urlScheme has two characters at least, which a Windows drive has not.
var urlScheme = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]+|\{\{[^/]*\}\})://`)

func checkLocalPath(path string) error {
	if urlScheme.MatchString(path) {
		return errors.New("the path is a URL, but only local files are supported; write a path such as data/orders.jsonl")
	}
	return nil
}
