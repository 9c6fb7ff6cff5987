package httpclient

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/pipectl/pipectl/pipelines/record"
)

func TestRequestsHaveNoTypeTags(t *testing.T) {
	const instant = "2024-01-02T03:04:05Z"
	typedObject := record.JSONValue([]byte(`{"at":` + string(record.AppendTag(nil, record.Time)) + `"` + instant + `"}`))
	typedText := record.Value{Data: []byte(instant), Format: record.Time.Format()}
	for _, c := range []struct {
		options  string
		value    record.Value
		expected string
	}{
		{"url: http://a.example, method: POST", typedObject, `/  application/json {"at":"` + instant + `"}`},
		{"url: http://a.example, method: POST", typedText, "/  text/plain; charset=utf-8 " + instant},
		{"url: http://a.example, body: [value, value.at]", typedObject, `/  application/json [{"at":"` + instant + `"},"` + instant + `"]`},
		{"url: http://a.example, body: value", typedObject, `/  application/json {"at":"` + instant + `"}`},
		{"url: http://a.example, form: value", typedObject, "/  application/x-www-form-urlencoded at=2024-01-02T03%3A04%3A05Z"},
		{"url: 'http://a.example/{{ value.at }}', headers: {X-Value: '{{ value }}'}", typedObject, "/" + instant + ` {"at":"` + instant + `"}  `},
	} {
		actual, err := newFixture(t, asText+c.options, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s %s %s", r.URL.Path, r.Header.Get("X-Value"), r.Header.Get("Content-Type"), body)
		}).callWith(c.value)
		if err != nil || actual != c.expected {
			t.Errorf("%s: expected %q, got %q (%v)", c.options, c.expected, actual, err)
		}
	}
}
