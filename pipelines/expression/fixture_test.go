package expression

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

const order = `{"id":1234567,"ts":1700000000000,"status":"paid","user":{"id":"u12345","email":"user12345@example.com","country":"de"},` +
	`"sku":"SKU-01234","qty":3,"price":123.45,"tags":["web","promo"],"note":"leave the parcel at the front desk please"}`

// A failer is a test, a benchmark or a property's run.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func scalar(text string) *schema.Node { return &schema.Node{Kind: schema.Scalar, Text: text} }

// yamlField returns the value of the first key of a YAML document.
func yamlField(t failer, document string) *schema.Node {
	t.Helper()
	nodes, err := schema.Parse("p.yaml", []byte(document), func(string) (string, bool) { return "hunter2", true })
	if err != nil {
		t.Fatalf("%v", err)
	}
	return nodes[0].Fields[0].Value
}

func decodeAs[T any, P interface {
	*T
	schema.Unmarshaler
}](t failer, node *schema.Node) P {
	t.Helper()
	target := P(new(T))
	if err := target.UnmarshalNode(node); err != nil {
		t.Fatalf("%s: %v", node.Text, err)
	}
	return target
}

func bind(t failer, s *Scope, text string) *Evaluator {
	t.Helper()
	return decodeAs[Expr](t, scalar(text)).Bind(s)
}

func jsonValue(text string) record.Value {
	return record.Value{Data: append([]byte{}, text...), Format: record.JSON}
}

// typedValue takes JSON in which § stands for the tag marker.
func typedValue(text string) record.Value {
	return record.JSONValue([]byte(strings.ReplaceAll(text, "§", string(rune(record.TagMarker)))))
}

func recordOf(value record.Value) *record.Record {
	return &record.Record{
		Key:       record.TextValue("k1"),
		Value:     value,
		Headers:   []record.Header{{Name: "a", Value: []byte("1")}, {Name: "x-y", Value: []byte{}}, {Name: "none"}, {Name: "a", Value: []byte("2")}},
		Timestamp: 1700000000123,
		Position:  record.Position{SourcePartition: &record.SourcePartition{Kind: record.FromTopic, Name: "orders", Partition: 2}, Offset: 7},
	}
}

// show writes nil as nil, text between single quotes, JSON as it is, and an error after "!".
// A tag is § and its letter.
func show(v record.Value, err error) string {
	switch {
	case err != nil:
		return "!" + err.Error()
	case v.IsNil():
		return "nil"
	case v.Format == record.Text:
		return "'" + string(v.Data) + "'"
	case v.IsText():
		return "§" + string(v.Format.Type) + "'" + string(v.Data) + "'"
	default:
		return strings.ReplaceAll(string(v.Data), string(rune(record.TagMarker)), "§")
	}
}

func showEach(e *Evaluator, r *record.Record) string {
	var items []string
	if err := e.Each(r, func(v record.Value) { items = append(items, show(v, nil)) }); err != nil {
		return strings.Join(items, " ") + "!" + err.Error()
	}
	return strings.Join(items, " ")
}

// plainExpr is e with neither fast paths nor projection: it decodes all of a value.
func plainExpr(e *Evaluator) *Evaluator {
	s := NewScope()
	plain := e.program.bind(s)
	plain.fastPath, plain.wordsOf, plain.isValue = noFastPath, nil, false
	for i, ref := range e.program.references {
		if projected := plain.reads[i]; ref.root == valueRoot {
			plain.reads[i] = func(r *record.Record) (any, error) {
				if r.Value.IsNil() || r.Value.Format != record.JSON {
					return projected(r)
				}
				data := record.TrimByteOrderMark(r.Value.Data)
				if !json.Valid(data) || !utf8.Valid(data) {
					return nil, newNotJSONError(valueRoot, data)
				}
				whole, err := new(reader).decode(data)
				if err != nil {
					return nil, err
				}
				return descend(whole, ref)
			}
		}
	}
	return plain
}

func expectContains(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("got %s\nexpected it to hold %s", got, part)
		}
	}
}
