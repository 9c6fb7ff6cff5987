package csv

import (
	"bytes"
	standard "encoding/csv"
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipectl/pipectl/pipelines/record"
)

var (
	cellText  = rapid.StringOfN(rapid.RuneFrom([]rune("a1é\"\\,;|\t\n =\x00")), 0, 6, -1)
	separator = rapid.SampledFrom([]byte(separators))
	rows      = rapid.SliceOfN(rapid.SliceOfN(cellText, 3, 3), 1, 5)
)

// TestMain makes the properties run the same cases each time, unless -rapid.seed says otherwise.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestReadsWhatTheStandardLibraryWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expected := rows.Draw(t, "rows")
		var table bytes.Buffer
		w := standard.NewWriter(&table)
		w.Comma, w.UseCRLF = rune(separator.Draw(t, "separator")), rapid.Bool().Draw(t, "crlf")
		if err := w.WriteAll(append([][]string{{"a", "b", "c"}}, expected...)); err != nil {
			t.Fatal(err)
		}
		data := table.Bytes()
		header, err := Options{}.Header(data)
		if err != nil {
			t.Fatal(err)
		}
		var row Row
		data = data[header.Cut(&row, data, true):]
		for _, cells := range expected {
			size := header.Cut(&row, data, true)
			if early := header.Cut(&Row{}, data[:rapid.IntRange(0, size-1).Draw(t, "arrived")], false); early != 0 {
				t.Fatalf("a row of %d bytes ended after %d", size, early)
			}
			object, err := header.AppendJSON(nil, &row, 1000)
			var got map[string]string
			if err != nil || json.Unmarshal(record.AppendUntagged(nil, object), &got) != nil || !maps.Equal(got, map[string]string{"a": cells[0], "b": cells[1], "c": cells[2]}) {
				t.Fatalf("got %s, %v; expected %q", object, err, cells)
			}
			if row.Lines != bytes.Count(data[:size], []byte("\n")) {
				t.Fatalf("%q has %d lines", row.Text, row.Lines)
			}
			data = data[size:]
		}
	})
}

func TestWritesWhatTheStandardLibraryReads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expected := rows.Draw(t, "rows")
		style := &Style{Separator: separator.Draw(t, "own"), KeepFormulas: true}
		existing := string(separator.Draw(t, "existing"))
		table := []byte("a" + existing + "b" + existing + "c\n")
		encoder, layout := Encoder{Style: style}, style.Layout(table)
		for _, cells := range expected {
			var fields []string
			for _, i := range rapid.Permutation([]int{0, 1, 2}).Draw(t, "order") {
				if text, _ := json.Marshal(cells[i]); cells[i] != "" || i == 0 {
					fields = append(fields, `"`+"abc"[i:i+1]+`": `+string(text))
				}
			}
			names, row, err := encoder.Encode(record.Value{Data: []byte("{" + strings.Join(fields, ",") + "}"), Format: record.JSON})
			if err == nil {
				table, err = layout.Append(table, names, row)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		r := standard.NewReader(bytes.NewReader(table))
		r.Comma = rune(existing[0])
		if got, err := r.ReadAll(); err != nil || !slices.EqualFunc(got[1:], expected, slices.Equal) {
			t.Fatalf("%q gave %q, %v", table, got, err)
		}
	})
}

func TestFormulasStayText(t *testing.T) {
	for _, text := range []string{"=1+1", "+A1", "-1-1", "@SUM(A1)", " =1", "\t=1", "\r\n=1", "-1e1+A1", "-1h+A1", "+49 30 123456+cmd|x!A0", "-Infinity(1)"} {
		if got := string(asText([]byte(text))); got != "'"+text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{"", "a=1", "-1", "+4930123", "-1,5", "-1.5E-7", "'=1", "-", "-1h30m0s", "-1.500s", "-Infinity", "-05:00", "+49 (30) 123-456"} {
		if got := string(asText([]byte(text))); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	encoder := Encoder{Style: &Style{Separator: ','}}
	names, row, err := encoder.Encode(record.Value{Data: []byte(`{"=a":1,"b":"\u003dx","=a":-2}`), Format: record.JSON})
	if string(names) != "'=a,b" || string(row) != "-2,'=x" || err != nil {
		t.Errorf("got %q, %q, %v", names, row, err)
	}
}

func TestColumnLimit(t *testing.T) {
	wide := []byte(strings.Repeat("a,", 3*maxColumns))
	var row Row
	if (Dialect{Separator: ','}).Cut(&row, wide, true); len(row.cells) > maxColumns {
		t.Errorf("%d cells were kept", len(row.cells))
	}
	if _, err := (Options{}).Header(wide); err == nil || !strings.Contains(err.Error(), "more than 16384 columns") {
		t.Errorf("got %v", err)
	}
}
