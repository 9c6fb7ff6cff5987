package file

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestExtensionOfAnotherFormatIsRejected(t *testing.T) {
	for _, c := range []struct{ source, sink, expected string }{
		{"in.jsonl", "out.parquet", "indicates Parquet"},
		{"in.jsonl", "out.XLSX, format: csv", "indicates a spreadsheet"},
		{"in.jsonl", "out.jsonl.br", "indicates compressed data"},
		{"in.jsonl", "'{{ value.name }}/out.avro'", "indicates Avro"},
		{"in.jsonl", "'out.{{ value.extension }}'", "in.jsonl, line 1: the extension .zst indicates Zstandard"},
		{"in.jsonl", "'{{ value.name }}'", "data never picks a format"},
		{"in.jsonl", "out.xml", "in.jsonl, line 1: the value is JSON"},
		{"in.jsonl", "'s3://bucket/{{ key }}', format: bytes", "the path is a URL"},
		{"'https://example.invalid/a.csv'", "out", "the path is a URL"},
		{"missing.csv.xz", "out", "decompress it first"},
		{"missing.tar.gz", "out", "unpack it first"},
		{"'*.p*'", "out", "the name in.parquet indicates Parquet"},
	} {
		f := newFixture(t)
		f.write("in.jsonl", `{"name":"a.csv","extension":"zst"}`)
		f.write("in.parquet", "text")
		err := f.run(fmt.Sprintf("sources: [file: {paths: %s}]\nsinks: [file: {path: %s}]", c.source, c.sink), io.Discard)
		if !strings.Contains(fmt.Sprint(err), c.expected) {
			t.Errorf("%s to %s: got %v, expected %q", c.source, c.sink, err, c.expected)
		}
	}
	if err := checkSinkName("logs/example.com.br"); err != nil {
		t.Error(err)
	}
}

func TestMagicOfAnotherFormatIsRejected(t *testing.T) {
	for content, expected := range map[string]string{
		"\x28\xb5\x2f\xfd\x04\x58a\n": "Zstandard", "BZh91AY&SY\n": "bzip2", "\xfd7zXZ\x00\n": "xz", "PAR1\x15\x04\n": "Parquet",
		"Obj\x01\x04\n": "Avro", "a.csv" + strings.Repeat("\x00", 252) + "ustar\x0000": "an archive", "\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32",
	} {
		f := newFixture(t)
		f.write("in", content)
		_, fileErr := printFile(t, f.join("in"), "encoding: windows-1252")
		_, stdinErr := readAll(t, strings.NewReader(content), formatJSON)
		for _, err := range []error{fileErr, stdinErr} {
			if !strings.Contains(fmt.Sprint(err), "this is "+expected) {
				t.Errorf("%s: got %v", expected, err)
			}
		}
	}
	for _, text := range []string{"PAR1,PAR2\n1,2\n", "ORC\tELF\r\n", "BZh9\n", "Object\n"} {
		if err := checkMagic([]byte(text)); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestZstandardIsReadWholeOrFails(t *testing.T) {
	f := newFixture(t)
	encoder, err := zstd.NewWriter(nil)
	f.requireNoError(err)
	frame := string(encoder.EncodeAll([]byte(members), nil))
	f.write("in.jsonl.zst", frame+frame)
	if actual, err := printFile(t, f.join("in.jsonl.zst"), ""); actual != members+members || err != nil {
		t.Errorf("got %q, %v", actual, err)
	}
	for size := len(frame) + 1; size < 2*len(frame); size++ {
		f.write("in.jsonl.zst", (frame + frame)[:size])
		if _, err := printFile(t, f.join("in.jsonl.zst"), ""); err == nil {
			t.Errorf("the first %d bytes were read without an error", size)
		}
	}
}

func TestDataAfterGzipPaddingIsReadOrFails(t *testing.T) {
	f := newFixture(t)
	f.write("in.gz", gzipped("a\n")+"\x00\x00"+gzipped("b\n")+"\x00")
	if actual, err := printFile(t, f.join("in.gz"), ""); actual != "a\nb\n" || err != nil {
		t.Errorf("got %q, %v", actual, err)
	}
	for _, rest := range []string{"x", "plain text that was appended"} {
		f.write("in.gz", gzipped("a\n")+"\x00"+rest)
		if _, err := printFile(t, f.join("in.gz"), ""); err == nil {
			t.Errorf("%q was dropped without an error", rest)
		}
	}
}
