package thrift

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	apache "github.com/apache/thrift/lib/go/thrift"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines/connectors/thrift/idl"
	"github.com/pipectl/pipectl/pipelines/listen"
	"github.com/pipectl/pipectl/pipelines/record"
)

var (
	dialects   = []dialect{{}, {framed: true}, {compact: true}, {compact: true, framed: true}}
	testLimits = &listen.Limits{MaxSize: 4096, MaxDepth: 8}
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loadTypes(t testing.TB) *idl.Service {
	doc, err := idl.Load("testdata/types.thrift", nil)
	requireNoError(t, err)
	return doc.Service("Types")
}

func encodeCall(t testing.TB, d dialect, method *idl.Method, arguments string) []byte {
	t.Helper()
	value, err := fromJSON(method.Arguments, jsontext.Value(arguments))
	requireNoError(t, err)
	data, err := (&message{dialect: d, name: method.Name, sequence: 5}).buildResponse(apache.CALL, func(p apache.TProtocol) error {
		return write(p, method.Arguments, value)
	})
	requireNoError(t, err)
	return data
}

func decodeUntagged(m *message, method *idl.Method, limits *listen.Limits) ([]byte, error) {
	arguments, err := decodeArguments(m, method, limits)
	return record.AppendUntagged(nil, arguments), err
}

func TestBinaryKeepsItsTypeExceptAsAMapKey(t *testing.T) {
	method := loadTypes(t).Method("maps")
	m, err := receiveBytes(encodeCall(t, dialects[0], method, `{"byDouble":{"NaN":2},"byBytes":{"AP8=":1}}`))
	requireNoError(t, err)
	if got, err := decodeArguments(m, method, testLimits); err != nil || record.HasTags(got) {
		t.Errorf("the keys of a map must be plain text: got %q, %v", got, err)
	}
	method = loadTypes(t).Method("scalars")
	m, err = receiveBytes(encodeCall(t, dialects[0], method, `{"data":"AP8="}`))
	requireNoError(t, err)
	expected := string(record.AppendTag([]byte(`{"data":`), record.Bytes)) + `"AP8="}`
	if got, err := decodeArguments(m, method, testLimits); err != nil || string(got) != expected {
		t.Errorf("got %q and %v, expected %q", got, err, expected)
	}
}

func receiveBytes(data []byte) (*message, error) {
	return readMessage(bufio.NewReader(bytes.NewReader(data)), testLimits)
}

func unhex(t testing.TB, text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	requireNoError(t, err)
	return data
}

var calls = []struct{ method, arguments string }{
	{"scalars", `{}`},
	{"scalars", `{"b":true,"tiny":-128,"small":32767,"medium":-2147483648,"large":9007199254740993,` +
		`"s":"é\"\n{[","data":"AP8=","id":"00112233-4455-6677-8899-aabbccddeeff"}`},
	{"lists", `{"doubles":[0.1,-2,1e+300,"NaN","Infinity","-Infinity"],"colors":["GREEN",9],"flags":[[],[true,false]],` +
		`"choices":[{"text":""},{"point":{"x":1,"y":2}}]}`},
	{"maps", `{"byText":{"":0,"a\"":1},"byNumber":{"-9223372036854775808":"x"},"byColor":{"9":false,"RED":true},"byFlag":{"true":1},` +
		`"byDouble":{"1.5":1,"NaN":2},"byBytes":{"AP8=":1},"byPoint":[{"key":{"x":1,"y":2},"value":[3]}]}`},
	{"maps", `{"byText":{},"byPoint":[]}`},
}

func TestEveryTypeSurvivesEveryDialect(t *testing.T) {
	service := loadTypes(t)
	var sent bytes.Buffer
	stream := bufio.NewReader(iotest.OneByteReader(&sent))
	for _, d := range dialects {
		for _, call := range calls {
			sent.Write(encodeCall(t, d, service.Method(call.method), call.arguments))
		}
	}
	for _, d := range dialects {
		for _, call := range calls {
			m, err := readMessage(stream, testLimits)
			requireNoError(t, err)
			got, err := decodeUntagged(m, service.Method(m.name), testLimits)
			if err != nil || string(got) != call.arguments || m.dialect != d || m.sequence != 5 {
				t.Errorf("%+v: got %s (%v) as %+v\nexpected %s", d, got, err, m.dialect, call.arguments)
			}
		}
	}
}

// The arguments are in the binary protocol: a type, a field's id and its value, and 00 to end a struct.
func TestArguments(t *testing.T) {
	const name = "0b0001 00000001 61 "
	service := loadTypes(t)
	for _, c := range []struct{ method, wire, expected string }{
		{"defaults", "00", `{"origin":{"x":0,"y":7},"tags":{"GREEN":"aGk="},"rate":2}`},
		{"need", "0f0063 0b 00000001 00000000" + name + "00", `{"name":"a"}`},
		{"need", "00", "name is required but missing"},
		{"need", name + name + "00", "name is sent twice"},
		{"need", "080001 00000001 00", "name: the IDL has string, but the client sent I32"},
		{"need", "0b0001 00000001 ff 00", "name: the string is not UTF-8; declare it as binary"},
		{"need", name + "0f0002 0c 00000002 080001 00000001 00 00 00", "points[1]: x is required but missing"},
		{"need", name + "0f0002 03 00000001 01 00", "points: the IDL has Point, but the client sent BYTE"},
		{"need", name + "0c0003 00 00", "choice: the union Either takes exactly one of its fields, not 0"},
		{"need", name + "0d0004 0303 00000002 0101 0102 00", "pairs: a key is sent twice"},
		{"need", name + "0d0004 0302 00000001 0101 00", "pairs: the IDL has i8, but the client sent BOOL"},
		{"deep", "0c0002 00 00", "endless" + strings.Repeat(".next", 8) + ": " + errTooDeep.Error()},
		{"deep", "0f0003 0c 00000400" + strings.Repeat("00", 1025), "wordy[425].text: the arguments are larger than 32KiB as JSON"},
	} {
		got, err := decodeUntagged(&message{arguments: unhex(t, c.wire)}, service.Method(c.method), testLimits)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != c.expected {
			t.Errorf("%.60s: got %s\nexpected %s", c.wire, got, c.expected)
		}
	}
}

func TestBinaryProtocolWithoutVersion(t *testing.T) {
	const call = "00000004 6e656564 01 00000005 00"
	for wire, expected := range map[string]dialect{call: {}, "0000000e" + call: {framed: true}} {
		m, err := receiveBytes(unhex(t, wire))
		if err != nil || m.dialect != expected || m.name != "need" || m.kind != apache.CALL || m.sequence != 5 {
			t.Errorf("%s: got %+v, %v", wire, m, err)
		}
	}
}

func TestBrokenStreamsCostLittle(t *testing.T) {
	const header = "80010001 00000001 66 00000000 " // 13 bytes
	for name, c := range map[string]struct {
		wire     string
		expected error
	}{
		"HTTP":                        {hex.EncodeToString([]byte("GET / HTTP/1.1\r\n\r\n")), errNotThrift},
		"HTTP with a long verb":       {hex.EncodeToString([]byte("OPTIONS / HTTP/1.1\r\n\r\n")), errNotThrift},
		"THeader":                     {"00000020 0fff0000", errNotThrift},
		"a huge string, framed":       {"00000014" + header + "0b0001 7fffffff", errBeyondFrame},
		"a huge string, buffered":     {header + "0b0001 05000000", errTooLarge},
		"a huge string, compact":      {"0000000b 8221 00 0166 18 ffffffff07", errBeyondFrame},
		"a huge list":                 {header + "0f0001 0a 7fffffff", errTooLarge},
		"a huge frame":                {"7fffffff" + header, errTooLarge},
		"an empty frame":              {"00000000" + header, errBeyondFrame},
		"a frame with bytes to spare": {"0000000f" + header + "00 00", errShortOfFrame},
		"many small strings":          {header + strings.Repeat("0b0001 00000001 61", 600), errTooLarge},
		"structs within structs":      {header + strings.Repeat("0c0001", 1000), errTooDeep},
		"half a call":                 {header + "0b0001 00000005 61", io.ErrUnexpectedEOF},
	} {
		wire := unhex(t, c.wire)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := receiveBytes(wire)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, c.expected) || allocated > 1<<20 {
			t.Errorf("%s: got %v and allocated %d bytes; expected %v", name, err, allocated, c.expected)
		}
	}
}

func TestRepliesThatDoNotFit(t *testing.T) {
	service := loadTypes(t)
	for _, c := range []struct{ method, json, expected string }{
		{"scalars", `{"tiny":128}`, "tiny: the value does not fit the type i8"},
		{"scalars", `{"large":1.5}`, "large: the value does not fit the type i64"},
		{"scalars", `{"s":1}`, "s: the value does not fit the type string"},
		{"scalars", `{"b":1}`, "b: the value does not fit the type bool"},
		{"scalars", `{"data":"?"}`, "data: the value does not fit the type binary"},
		{"scalars", `{"id":"1"}`, "id: the value does not fit the type uuid"},
		{"scalars", `{"typo":1}`, "the value has a field that scalars lacks"},
		{"scalars", `[]`, "the value does not fit the type scalars"},
		{"lists", `{"colors":["RED","BLUE"]}`, "colors[1]: the value does not fit the type Color"},
		{"lists", `{"flags":[null]}`, "flags[0]: the value does not fit the type list<bool>"},
		{"lists", `{"choices":[{"text":"","point":{"x":1}}]}`, "choices[0]: the union Either takes exactly one of its fields, not 2"},
		{"maps", `{"byNumber":{"x":""}}`, "byNumber[0]: the value does not fit the type i64"},
		{"maps", `{"byPoint":[{"key":{"x":1}}]}`, "byPoint[0].value: the value does not fit the type list<i8>"},
		{"need", `{"name":null}`, "name is required but missing"},
	} {
		if _, err := fromJSON(service.Method(c.method).Arguments, jsontext.Value(c.json)); err == nil || err.Error() != c.expected {
			t.Errorf("%s: got %v, expected %s", c.json, err, c.expected)
		}
	}
}

// Whatever is accepted must be valid JSON, and encodable as a response of the same type.
func FuzzDecode(f *testing.F) {
	service := loadTypes(f)
	for _, d := range dialects {
		for _, call := range calls {
			f.Add(encodeCall(f, d, service.Method(call.method), call.arguments))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := receiveBytes(data)
		if err != nil {
			return
		}
		for _, method := range service.Methods {
			arguments, err := decodeUntagged(m, method, testLimits)
			if err != nil {
				continue
			}
			if !jsontext.Value(arguments).IsValid() {
				t.Fatalf("%s: invalid JSON: %s", method.Name, arguments)
			}
			encodeCall(t, m.dialect, method, string(arguments))
		}
	})
}
