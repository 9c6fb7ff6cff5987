package idl

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/pipectl/pipectl/schema"
)

var includable = map[string]string{
	"base.thrift":       "typedef i64 Id\nenum Level { LOW = 1, HIGH }\nconst i16 TEN = 10\nservice Base { void ping() }",
	"other/base.thrift": "",
	"lib/far.thrift":    "struct Far {}",
	"loop.thrift":       `include "main.thrift"`,
	"bad.thrift":        "\nstruct {",
}

func loadText(text string) (*Document, error) {
	return newLoader(func(path string) ([]byte, error) {
		if path == "main.thrift" {
			return []byte(text), nil
		}
		if included, ok := includable[filepath.ToSlash(path)]; ok {
			return []byte(included), nil
		}
		return nil, fs.ErrNotExist
	}, []string{"lib"}).load("main.thrift")
}

const everything = "\uFEFF" + `# A comment
include "base.thrift"
include "far.thrift" // found in include_dirs
namespace * a.b (x = "y")
/* Types may be used
   before they are defined. */
typedef Later Alias;
const list<i32> SOME = [base.TEN, 0x10, -010]
struct Later { 1: optional Later & next, 2: far.Far far (note = 'it\'s') }
exception Oops { string why; i32 code }
service Main extends base.Base {
  oneway void tell(1: required Alias what),
  base.Id ask(
    1: list<i64> numbers = SOME
    2: base.Level level = base.Level.HIGH
    3: map<string, double> rates = {"a\n": 1, "b": -.5e1}
    4: bool yes = true
    5: uuid id = "{00112233-4455-6677-8899-aabbccddeeff}"
    Oops unnumbered
  ) throws (1: Oops oops);
}`

func TestLoad(t *testing.T) {
	doc, err := loadText(everything)
	if err != nil {
		t.Fatal(err)
	}
	service := doc.Service("Main")
	tell, ask := service.Method("tell"), service.Method("ask")
	what := tell.Arguments.FieldByID(1)
	var defaults []Value
	for _, f := range ask.Arguments.Fields {
		defaults = append(defaults, f.Default)
	}
	for name, pair := range map[string][2]any{
		"inherited":   {service.Methods[0].Name, "ping"},
		"oneway":      {[]bool{tell.Oneway, ask.Oneway}, []bool{true, false}},
		"required":    {what.Required, true},
		"typedef":     {ask.Returns.Kind, I64},
		"recursive":   {what.Type.FieldByName("next").Type.FieldByName("next").Type.Kind, Struct},
		"implicit id": {ask.Arguments.FieldByID(-1).Type.FieldByID(-2).Name, "code"},
		"defaults": {defaults, []Value{
			[]Value{int64(10), int64(16), int64(-10)}, int64(2), []Entry{{"a\n", 1.0}, {"b", -5.0}}, true,
			uuid.MustParse("00112233-4455-6677-8899-aabbccddeeff"), nil,
		}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("%s: got %v, expected %v", name, pair[0], pair[1])
		}
	}
}

func doublingConstants() string {
	text := "typedef list<L> L const L C0 = []"
	for i := range 30 {
		text += fmt.Sprintf(" const L C%d = [C%d, C%d]", i+1, i, i)
	}
	return text
}

var invalidCases = []struct{ text, expected string }{
	{"\n\nstrcut A {}", `main.thrift:3:1: expected a definition, such as a struct or a service, found "strcut"; did you mean "struct"?`},
	{"struct A {\n\t1: strng s\n}", "2:5: unknown type \"strng\"; did you mean \"string\"?\n     1: strng s\n        ^"},
	{"struct A { 1: X x, 2: Y y }", `1:23: unknown type "Y"`},
	{"struct A {\n1: i32 a", `2:9: expected "}", found the end of the file`},
	{"struct A { 1: i32 a, 1: i32 b }", "1:22: the id 1 is taken by a"},
	{"struct A { 1: i32 a, 2: i32 a }", `1:29: "a" is defined twice`},
	{"struct A { 0: i32 a }", "1:12: a field's id must be from 1 to 32767"},
	{"struct A { 32768: i32 a }", "1:12: a field's id must be from 1 to 32767"},
	{"struct A {} enum A {}", `1:18: "A" is defined twice`},
	{"struct A.B {}", "1:8: a name contains only"},
	{"enum E { A = 2147483647, B }", "1:26: the value of B must be an integer of 32 bits"},
	{"typedef B A typedef A B", "1:9: the typedef B is cyclic"},
	{"service S { oneway bool f() }", "1:20: expected void"},
	{"service S { void f() void f() }", `1:27: "f" is defined twice`},
	{"service S extends S {}", `1:19: no service "S" is defined before this`},
	{"service R { void f() } service S extends R { void f() }", `1:51: S inherits a method "f" already`},
	{"const i8 A = 128", "1:14: this value does not fit the type i8"},
	{"const i64 A = 1.5", "1:15: this value does not fit the type i64"},
	{"const list<i8> A = {1: 2}", "1:20: this value does not fit the type list<i8>"},
	{"const i32 A = 300 const i8 B = A", "1:32: the constant A cannot serve as i8"},
	{"const i32 A = A", "1:15: the constant A cannot serve as i32"},
	{"const i32 A = B", `1:15: unknown constant "B"`},
	{`struct S { 1: required i32 a } const S A = {}`, "1:44: a is required but missing"},
	{`struct S {} const S A = {"b": 1}`, `1:26: S has no field "b"`},
	{doublingConstants(), "constants hold more than 1048576 values"},
	{"typedef " + strings.Repeat("list<", 100), "nested more than 64 levels deep"},
	{"const i8 A = " + strings.Repeat("[", 100), "nested more than 64 levels deep"},
	{"\n/* open", "2:1: this comment is never closed"},
	{"const string A = 'open\n'", "1:18: this text is not closed on its line"},
	{`const string A = "é\x"`, "1:20: unknown escape"},
	{"struct A { @ }", "1:12: unexpected character '@'"},
	{`include "none.thrift"`, `1:9: "none.thrift" is neither beside this file nor in include_dirs`},
	{`include "loop.thrift"`, "loop.thrift:1:9: main.thrift includes itself recursively"},
	{`include "bad.thrift"`, "bad.thrift:2:8: expected a name"},
	{`include "base.thrift" include "other/base.thrift"`, `1:31: base.thrift is included under the name "base" already`},
}

func TestErrorsHavePositions(t *testing.T) {
	for _, m := range invalidCases {
		if _, err := loadText(m.text); err == nil || !strings.Contains(err.Error(), m.expected) {
			t.Errorf("%.60q: got %v\nexpected %s", m.text, err, m.expected)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(everything)
	for _, m := range invalidCases {
		if len(m.text) < 100 {
			f.Add(m.text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := loadText(text)
		if err != nil {
			if placed, ok := errors.AsType[*schema.Error](err); !ok || placed.Line < 1 {
				t.Fatalf("an error with no place: %v", err)
			}
			return
		}
		for _, reference := range doc.references {
			if reference.Kind == unresolved {
				t.Fatalf("%s is left unresolved", reference.Name)
			}
		}
	})
}
