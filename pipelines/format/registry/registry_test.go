package registry_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
)

var (
	debitFirst  = buildRecord("Ledger", `{"name":"debit","type":"long"},{"name":"credit","type":"long"}`)
	creditFirst = buildRecord("Ledger", `{"name":"credit","type":"long"},{"name":"debit","type":"long"}`)
)

func TestReadingResolvesIDsInTheSubjectsContext(t *testing.T) {
	f := newFixture(t)
	f.seedAvro("local-value", 1, 1, debitFirst)
	f.seedAvro(":.prod:linked-value", 1, 1, creditFirst)
	data := addHeader(1, "\x02\x04")

	byTopic := f.newSource("format: avro")
	f.expectPlain(byTopic("local", data), `{"debit":1,"credit":2}`)
	f.expectPlain(byTopic("linked", data), `{"credit":1,"debit":2}`)
	f.expectPlain(byTopic("no-subject", data), `{"debit":1,"credit":2}`)
	for _, subject := range []string{":.prod:linked-value", ":.prod:no-subject", ":.prod:"} {
		f.expectPlain(f.newSource("{format: avro, schema: {subject: '"+subject+"'}}")("local", data), `{"credit":1,"debit":2}`)
	}
}

func TestWritingResolvesIDsInTheSubjectsContext(t *testing.T) {
	for _, config := range []string{"format: avro", "{format: avro, schema: {subject: ':.prod:out-value'}}"} {
		f := newFixture(t)
		f.seedAvro("in-value", 1, 1, debitFirst)
		f.seedAvro(":.prod:out-value", 1, 1, creditFirst)
		source, out := f.newSource("format: avro"), f.newSink(config)
		out.expectBytes(newJSON(`{"debit":1,"credit":2}`), addHeader(1, "\x04\x02"))
		// The same id is another schema, so an untouched value is encoded again.
		out.expectBytes(source("in", addHeader(1, "\x02\x04")), addHeader(1, "\x04\x02"))
	}
}

func TestAnOlderVersionOfAnotherContextIsNotForwarded(t *testing.T) {
	f := newFixture(t)
	f.seedAvro("in-value", 1, 1, debitFirst)
	f.seedAvro(":.prod:out-value", 1, 1, creditFirst)
	f.seedAvro(":.prod:out-value", 2, 2, strings.Replace(creditFirst, "long", "int", 1))
	source, out := f.newSource("format: avro"), f.newSink("{format: avro, schema: {subject: ':.prod:out-value'}}")
	out.expectBytes(source("in", addHeader(1, "\x02\x04")), addHeader(2, "\x04\x02"))
	out.expectBytes(source("out", addHeader(1, "\x02\x04")), addHeader(1, "\x02\x04"))
}

func TestReferencesAreResolvedInTheirParentsContext(t *testing.T) {
	for _, omitsSubject := range []bool{false, true} {
		f := newFixture(t)
		f.seedAvro("ledger", 1, 1, debitFirst)
		f.seedAvro(":.prod:ledger", 1, 1, creditFirst)
		list := `{"type":"array","items":"Ledger"}`
		f.seedAvro(":.prod:out-value", 1, 2, list, sr.SchemaReference{Name: "Ledger", Subject: "ledger", Version: 1})
		f.mock.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if !omitsSubject || r.URL.Path != "/schemas/ids/2" {
				return false
			}
			fmt.Fprintf(w, `{"schema":%q,"references":[{"name":"Ledger","subject":"ledger","version":1}]}`, list)
			return true
		})
		data := addHeader(2, "\x02\x02\x04\x00")
		f.expectPlain(f.newSource("format: avro")("out", data), `[{"credit":1,"debit":2}]`)
		f.newSink("format: avro").expectBytes(newJSON(`[{"debit":2,"credit":1}]`), data)
	}
}

func TestImportsAreRegisteredInTheSubjectsContext(t *testing.T) {
	f := newFixture(t)
	f.writeFile("item.proto", `syntax = "proto3"; message Item { int32 n = 1; }`)
	f.writeFile("order.proto", `syntax = "proto3"; import "item.proto"; message Order { Item item = 1; }`)
	f.newSink("{format: protobuf, schema: {file: order.proto, subject: ':.prod:out-value', register: true}}")
	if !f.mock.SubjectExists(":.prod:item.proto") || f.mock.SubjectExists("item.proto") {
		t.Error("item.proto is expected in the context .prod only")
	}
}

func TestIDsDoNotCrossToAnotherRegistry(t *testing.T) {
	from, to := newFixture(t), newFixture(t)
	from.seedAvro("in-value", 1, 1, debitFirst)
	to.seedAvro("out-value", 1, 1, creditFirst)
	untouched := from.newSource("format: avro")("in", addHeader(1, "\x02\x04"))
	from.newSink("{}").expectBytes(untouched, string(untouched.Data))

	to.pipeline.Services, to.startedCount = append(to.pipeline.Services, from.registry), to.startedCount+1
	_, err := to.newSink("{}").encode("out", untouched)
	expectError(t, err, "give the sink `format: avro`")
	to.newSink("{}").expectBytes(newJSON(`{}`), `{}`)
	to.newSink("format: avro").expectBytes(untouched, addHeader(1, "\x04\x02"))
}

func TestJSONSchemaReferencesWithTheSameBaseName(t *testing.T) {
	f := newFixture(t)
	f.mock.SeedSchema("text", 1, 1, sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"string"}`})
	f.mock.SeedSchema("number", 1, 2, sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"number"}`})
	f.mock.SeedSchema("out-value", 1, 3, sr.Schema{
		Type: sr.TypeJSON, Schema: `{"items":[{"$ref":"item.json"},{"$ref":"v2/item.json"}]}`,
		References: []sr.SchemaReference{{Name: "item.json", Subject: "text", Version: 1}, {Name: "v2/item.json", Subject: "number", Version: 1}},
	})
	f.newSink("format: json_schema").expectBytes(newJSON(`["a",1]`), addHeader(3, `["a",1]`))
}

func TestTopLevelBytesHaveNoLengthAfterTheHeader(t *testing.T) {
	f := newFixture(t)
	f.seedAvro("out-value", 1, 1, `"bytes"`)
	f.writeFile("bytes.avsc", `"bytes"`)
	for config, data := range map[string]string{
		"format: avro": addHeader(1, "hello"),
		"{format: avro, schema: {file: bytes.avsc}}":                addHeader(1, "hello"),
		"{format: avro, schema: {file: bytes.avsc, id: 1}}":         addHeader(1, "hello"),
		"{format: avro, schema: {file: bytes.avsc, header: false}}": "\x0ahello",
	} {
		f.expectPlain(f.newSource(config)("out", data), "aGVsbG8=")
		f.newSink(config).expectBytes(newJSON(`"aGVsbG8="`), data)
	}
	f.expectPlain(f.newSource("format: avro")("out", addHeader(1, "")), "")
}

func TestInvalidDefaultsInRegisteredSchemas(t *testing.T) {
	f := newFixture(t)
	f.seedAvro("inner", 1, 1, buildRecord("Inner", `{"name":"count","type":"int","default":"0"}`))
	f.seedAvro("out-value", 1, 2, buildRecord("R", `
		{"name":"note","type":"string","default":null},
		{"name":"n","type":["null","long"],"default":"null"},
		{"name":"inner","type":{"type":"array","items":"Inner"},"default":[{"count":1}]},
		{"name":"big","type":"long","default":9007199254740993},
		{"name":"blob","type":"bytes","default":"\u00ff"}`), sr.SchemaReference{Name: "Inner", Subject: "inner", Version: 1})
	out := f.newSink("format: avro")
	data, err := out.encode("out", newJSON(`{"note":"x"}`))
	requireNoError(t, err)
	f.expectPlain(f.newSource("format: avro")("out", string(data)), `{"note":"x","n":null,"inner":[{"count":1}],"big":9007199254740993,"blob":"/w=="}`)
	_, err = out.encode("out", newJSON(`{}`))
	expectError(t, err, "field note: it is missing")
}

func TestMessageIndexesFollowTheRegisteredText(t *testing.T) {
	f := newFixture(t)
	f.writeFile("m.proto", `syntax = "proto3"; message M { map<string, string> tags = 1; message Inner { string a = 1; } }`)
	f.seedProtobuf("out-value", 1, `syntax = "proto3"; message M { repeated TagsEntry tags = 1;
		message TagsEntry { option map_entry = true; string key = 1; string value = 2; } message Inner { string a = 1; } }`)
	f.mock.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost { // the lookup finds an equivalent schema
			fmt.Fprint(w, `{"subject":"out-value","version":1,"id":1}`)
		}
		return r.Method == http.MethodPost
	})
	f.newSink("{format: protobuf, schema: {file: m.proto, message: M.Inner}}").expectBytes(newJSON(`{"a":"x"}`), addHeader(1, "\x04\x00\x02\x0a\x01x"))
}

// removeEndpoints makes the mock respond to paths with those suffixes as Karapace does to a route that it lacks.
func (f *fixture) removeEndpoints(suffixes ...string) {
	f.mock.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		for _, suffix := range suffixes {
			if strings.HasPrefix(r.URL.Path, "/schemas/ids/") && strings.HasSuffix(r.URL.Path, suffix) {
				http.Error(w, `"Not Found"`, http.StatusNotFound)
				return true
			}
		}
		return false
	})
}

func TestForwardingAnOlderVersionWithoutOptionalEndpoints(t *testing.T) {
	for expected, missing := range map[string][]string{
		addHeader(1, "\x02\x04"): {"/subjects"},
		addHeader(2, "\x04\x02"): {"/subjects", "/versions"},
	} {
		f := newFixture(t)
		f.seedAvro("out-value", 1, 1, debitFirst)
		f.seedAvro("out-value", 2, 2, creditFirst)
		f.removeEndpoints(missing...)
		f.newSink("format: avro").expectBytes(f.newSource("format: avro")("out", addHeader(1, "\x02\x04")), expected)
	}
}

func TestAnIncompatibleSchemaIsNotRetried(t *testing.T) {
	f := newFixture(t)
	f.seedAvro("out-value", 1, 1, debitFirst)
	f.newSink("format: avro") // after one success, an unrecognized error is retried
	f.mock.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		isRegistration := r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/versions")
		if isRegistration {
			http.Error(w, `{"error_code":409,"message":"Incompatible schema"}`, http.StatusConflict)
		}
		return isRegistration
	})
	f.writeFile("text.avsc", `"string"`)
	_, err := f.startSink("{format: avro, schema: {file: text.avsc, register: true}}")
	expectError(t, err, "Incompatible schema")
}

func TestFailoverOnTransientStatus(t *testing.T) {
	var urls []string
	for _, status := range []int{408, 429, 500, 502, 503, 504} {
		urls = append(urls, startStatusServer(t, status))
	}
	f := newFixture(t, urls...)
	f.seedAvro("in-value", 1, 1, debitFirst)
	f.expectPlain(f.newSource("format: avro")("in", addHeader(1, "\x02\x04")), `{"debit":1,"credit":2}`)
}

func TestPatternTimeoutIsARecordError(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.writeFile("s.json", `{"pattern":"^(?!\\s*$).+","not":{"pattern":"^(?=a)(a|aa|b?)+\\1c$"}}`)
	out := f.newSink("{format: json_schema, schema: {file: s.json, header: false}}")
	out.expectBytes(newJSON(`"x"`), `"x"`)
	_, err := out.encode("out", newJSON(`"  "`))
	expectError(t, err, "#/pattern")
	_, err = out.encode("out", newJSON(`"`+strings.Repeat("a", 100)+`cd"`))
	if expectError(t, err, "match timeout"); strings.Contains(fmt.Sprint(err), "aaaa") {
		t.Errorf("the error quotes the value: %v", err)
	}
}
