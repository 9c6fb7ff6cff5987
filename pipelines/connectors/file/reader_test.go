package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

func readAll(t *testing.T, content io.Reader, format fileFormat) ([]record.Record, error) {
	t.Helper()
	r := newReader("", []*input{stdinConfig{Format: format}.input(content)})
	defer r.Close()
	var records []record.Record
	for {
		batch := pipelines.Batch{Limit: 1000}
		err := r.Read(t.Context(), &batch)
		records = append(records, batch.Records...)
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return records, err
		}
	}
}

// numbered shows each record as LINE:VALUE.
func numbered(records []record.Record) []string {
	var lines []string
	for _, r := range records {
		lines = append(lines, fmt.Sprintf("%d:%s", r.Offset, r.Value.WithoutTypes(new(record.Arena)).Data))
	}
	return lines
}

func TestLines(t *testing.T) {
	for name, c := range map[string]struct {
		format   fileFormat
		content  string
		expected []string
	}{
		"empty":               {formatText, "", nil},
		"LF and CRLF":         {formatText, "a\nb\r\nc\rd\n", []string{"1:a", "2:b", "3:c\rd"}},
		"no last newline":     {formatText, "a\nb", []string{"1:a", "2:b"}},
		"blank text":          {formatText, "\na\n \r\n\n", []string{"1:", "2:a", "3: ", "4:"}},
		"blank JSON":          {formatJSON, "\n1\n \t\r\n 2\n\n", []string{"2:1", "4: 2"}},
		"UTF-8 mark":          {formatText, "\ufeffé\n", []string{"1:é"}},
		"only a mark":         {formatText, "\ufeff", nil},
		"UTF-16LE":            {formatText, "\xff\xfea\x00\r\x00\n\x00\xe9\x00", []string{"1:a", "2:é"}},
		"UTF-16BE":            {formatJSON, "\xfe\xff\x001\x00\n\x002", []string{"1:1", "2:2"}},
		"not UTF-8":           {formatText, "\xff\x00\xe9\n", []string{"1:\xff\x00\xe9"}},
		"list":                {formatJSON, "\n[1,\n[2] , {}]\n", []string{"1:1", "2:[2]", "3:{}"}},
		"empty list":          {formatJSON, "[]", nil},
		"spread values":       {formatJSON, "{\n}\n{\n}2", []string{"1:{\n}", "2:{\n}", "3:2"}},
		"lines of lists":      {formatJSONL, "[1]\n[2]", []string{"1:[1]", "2:[2]"}},
		"only a header":       {formatCSV, "a,b", nil},
		"no table":            {formatCSV, "", nil},
		"cells stay text":     {formatCSV, "a,b,c\n007, 1e3 ,\n", []string{`2:{"a":"007","b":" 1e3 ","c":""}`}},
		"quoted breaks":       {formatCSV, "a;\"b\r\nc\"\r\n\"1\r\n\r\n2\";5\"\r\n3;4", []string{`3:{"a":"1\n\n2","b\nc":"5\""}`, `6:{"a":"3","b\nc":"4"}`}},
		"CRLF in an LF table": {formatCSV, "a\n\"x\r\ny\"\nz\n", []string{`2:{"a":"x\r\ny"}`, `4:{"a":"z"}`}},
		"concatenated":        {formatJSON, "{\"a\":\"}{\"}\n{\"n\":1}{\"n\":{}} {}\n{}{\n", []string{`1:{"a":"}{"}`, `2:{"n":1}`, `2:{"n":{}}`, `2:{}`, `3:{}{`}},
		"concatenated lines":  {formatJSONL, "{}{}", []string{"1:{}{}"}},
		"lone surrogate":      {formatJSON, `["\ud83d",{"\udc00":1}]`, []string{`1:"\ud83d"`, `2:{"\udc00":1}`}},
		"index column":        {formatCSV, ",a\n0,x\n", []string{`2:{"":"0","a":"x"}`}},
		"bytes":               {formatBytes, "\ufeffa\r\nb\n", []string{"1:\ufeffa\r\nb\n"}},
		"bytes, none there":   {formatBytes, "", []string{"1:"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, deliver := range []func(io.Reader) io.Reader{iotest.DataErrReader, iotest.OneByteReader} {
				records, err := readAll(t, deliver(strings.NewReader(c.content)), c.format)
				if got := numbered(records); err != nil || !slices.Equal(got, c.expected) {
					t.Errorf("got %q, %v; expected %q", got, err, c.expected)
				}
				if slices.ContainsFunc(records, func(r record.Record) bool { return r.Value.IsNil() }) {
					t.Error("a line became a tombstone")
				}
			}
		})
	}
}

func TestCRAloneIsRejected(t *testing.T) {
	if records, err := readAll(t, strings.NewReader("a\rb\r"), formatText); len(records) > 0 || !errors.Is(err, errOnlyCR) {
		t.Errorf("got %q, %v", numbered(records), err)
	}
}

func TestRecordsOutliveLaterReads(t *testing.T) {
	var content strings.Builder
	var expected []string
	for i := range 3000 {
		line := strings.Repeat(fmt.Sprint(i, " "), i%100)
		if i == 1500 {
			line = strings.Repeat("x", 3*chunkSize)
		}
		content.WriteString(line + "\r\n")
		expected = append(expected, fmt.Sprintf("%d:%s", i+1, line))
	}
	records, err := readAll(t, strings.NewReader(content.String()), formatText)
	if err != nil || !slices.Equal(numbered(records), expected) {
		t.Fatalf("got %d records that differ from the %d lines; error %v", len(records), len(expected), err)
	}
}

// endlessLine counts the bytes that are taken from it.
type endlessLine struct{ taken int }

func (e *endlessLine) Read(p []byte) (int, error) {
	copy(p, bytes.Repeat([]byte("x"), len(p)))
	e.taken += len(p)
	return len(p), nil
}

func TestRecordSizeLimit(t *testing.T) {
	largest := io.LimitReader(&endlessLine{}, pipelines.MaxRecordSize)
	records, err := readAll(t, io.MultiReader(largest, strings.NewReader("\r\n")), formatText)
	if err != nil || len(records) != 1 {
		t.Errorf("the largest record: got %d records, %v", len(records), err)
	}

	for format, c := range map[fileFormat]struct{ start, expected string }{
		formatText:  {"a\n", "stdin, line 2: a record cannot be larger than 64MiB"},
		formatBytes: {"a\n", "stdin, line 1: a record cannot be larger than 64MiB"},
		formatCSV:   {"a\n\"", "stdin, line 2: a record cannot be larger than 64MiB, or a quote is opened and never closed"},
		formatJSON:  {"[1,\n\"", "stdin, line 2: a record cannot be larger than 64MiB; only a list"},
	} {
		var endless endlessLine
		_, err := readAll(t, io.MultiReader(strings.NewReader(c.start), &endless), format)
		if err == nil || !strings.HasPrefix(err.Error(), c.expected) {
			t.Errorf("%s: got %v, expected %s", format, err, c.expected)
		}
		if endless.taken > pipelines.MaxRecordSize+3*chunkSize {
			t.Errorf("%s: read on to %d bytes", format, endless.taken)
		}
	}
}

func TestFailedReadKeepsWholeLinesOnly(t *testing.T) {
	records, err := readAll(t, io.MultiReader(strings.NewReader("a\nb"), iotest.ErrReader(io.ErrUnexpectedEOF)), formatText)
	if got := numbered(records); !slices.Equal(got, []string{"1:a"}) || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTypedLinesComeAtOnce(t *testing.T) {
	terminal, keyboard := io.Pipe()
	defer keyboard.Close()
	r := ReadLines(terminal)
	defer r.Close()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()

	for _, c := range []struct {
		typed    string
		ctx      context.Context
		expected []string
	}{
		{"a\n", t.Context(), []string{"1:a"}},
		{"b", cancelled, nil},
		{"c\n", t.Context(), []string{"2:bc"}},
	} {
		if _, err := io.WriteString(keyboard, c.typed); err != nil {
			t.Fatal(err)
		}
		batch := pipelines.Batch{Limit: 10}
		err := r.Read(c.ctx, &batch)
		if got := numbered(batch.Records); err != nil || !slices.Equal(got, c.expected) || batch.Backlog {
			t.Fatalf("after %q: got %q, backlog %t, %v", c.typed, got, batch.Backlog, err)
		}
	}
}

func TestRowsAndItemsComeAtOnce(t *testing.T) {
	for format, typed := range map[fileFormat]string{formatCSV: "a\n1\n", formatJSON: "[\n{\"a\":\"1\"},"} {
		terminal, keyboard := io.Pipe()
		r := newReader("", []*input{stdinConfig{Format: format}.input(io.MultiReader(strings.NewReader(typed), terminal))})
		batch := pipelines.Batch{Limit: 10}
		if err := r.Read(t.Context(), &batch); err != nil || !strings.HasSuffix(numbered(batch.Records)[0], `:{"a":"1"}`) {
			t.Errorf("%s: got %q, %v", format, numbered(batch.Records), err)
		}
		r.Close()
		keyboard.Close()
	}
}

func TestFullBatchHasBacklog(t *testing.T) {
	r := ReadLines(strings.NewReader("a\nb\nc\n"))
	defer r.Close()
	batch := pipelines.Batch{Limit: 2}
	if err := r.Read(t.Context(), &batch); err != nil || len(batch.Records) != 2 || !batch.Backlog {
		t.Errorf("got %d records, backlog %t, %v", len(batch.Records), batch.Backlog, err)
	}
}

func TestNoAllocationForEachRecord(t *testing.T) {
	const lines = 20_000
	records := make([]record.Record, 0, 1000)
	for format, content := range map[fileFormat]string{
		formatJSONL: strings.Repeat("{\"n\":1}\n", lines),
		formatJSON:  "[" + strings.Repeat("{\"n\":1},", lines) + "1]",
		formatCSV:   "x,y\n" + strings.Repeat("a,\"b\"\"\"\n", lines),
	} {
		allocations := testing.AllocsPerRun(3, func() {
			r := newReader("", []*input{stdinConfig{Format: format}.input(strings.NewReader(content))})
			defer r.Close()
			for r.Read(t.Context(), &pipelines.Batch{Records: records, Limit: cap(records)}) == nil {
			}
		})
		if allocations > lines/20 {
			t.Errorf("%s: %.0f allocations for %d records", format, allocations, lines)
		}
	}
}

func TestUnbrokenStreamIsReadObjectByObject(t *testing.T) {
	const objectCount = headSize / 4
	content := io.MultiReader(strings.NewReader(strings.Repeat(`{"n":1}`, objectCount)), iotest.ErrReader(io.ErrClosedPipe))
	if records, err := readAll(t, content, formatJSON); len(records) != objectCount || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %d records, %v", len(records), err)
	}
}
