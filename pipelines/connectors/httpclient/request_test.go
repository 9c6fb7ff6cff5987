package httpclient

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

func TestInterpolatedValuesAreEscaped(t *testing.T) {
	for template, cases := range map[string]map[string]string{
		"http://api.example/a/{{ value }}/b": {
			"x y/z?#%é": "api.example/a/x%20y%2Fz%3F%23%25%C3%A9/b", "v1..2": "api.example/a/v1..2/b", "%2e%2e": "api.example/a/%252e%252e/b",
			"": "!change its path", ".": "!change its path", "..": "!change its path", "../secret": "!change its path", `..\x`: "!change its path", "..;": "!change its path",
		},
		"http://api.example/a/.{{ value }}":        {".": "!change its path"},
		"http://api.example?q={{ value }}&n=a b":   {"a&b=c+d#/../": "api.example/?q=a%26b%3Dc%2Bd%23%2F..%2F&n=a%20b", "": "api.example/?q=&n=a%20b"},
		"http://{{ value }}.example/a":             {"eu": "eu.example/a", "secret/": "!in the URL's host", "secret@b": "!in the URL's host", "secret#": "!in the URL's host"},
		"{{ \"http://b.example\" }}/a/{{ value }}": {"x/y": "b.example/a/x%2Fy", "..": "!change its path"},
		"{{ value }}": {
			"HTTP://b.example/a%2Fb?c=d&e": "b.example/a%2Fb?c=d&e",
			"file:///secret":               "!must start with http", "": "!must start with http", "http:///secret": "!no host",
			"http://b.example/\r\nsecret": "!not valid", "http://b.example:65616/": "!port", "http://b.example/" + strings.Repeat("a", maxURLLength): "!longer",
		},
	} {
		r := newFixture(t, asText+"allow_hosts: '*', url: '"+template+"'", echoURL)
		for text, expected := range cases {
			r.expect(text, expected)
		}
	}
}

func TestAnyTextSurvivesTheURL(t *testing.T) {
	c, err := load(t, "url: 'http://api.example/a/{{ value }}/b?q={{ value }}'")
	requireNoError(t, err)
	urlOf := c.request.url.bind(expression.NewScope())
	rapid.Check(t, func(t *rapid.T) {
		text := string(rapid.SliceOf(rapid.SampledFrom([]byte("a2e./\\%?#&=+;:@ \r\n\x00\xff"))).Draw(t, "text"))
		made, err := urlOf(&record.Record{Value: record.TextValue(text)})
		if err != nil {
			if text != "" && !strings.Contains(text, ".") {
				t.Fatal(err)
			}
			return
		}
		u, err := url.Parse(made.String())
		if err != nil || u.Host != "api.example" || u.Path != "/a/"+text+"/b" || strings.Count(u.EscapedPath(), "/") != 3 ||
			len(u.Query()) != 1 || u.Query().Get("q") != text || u.JoinPath().EscapedPath() != u.EscapedPath() {
			t.Fatalf("got %s (%v)", made, err)
		}
	})
}

func TestHeaders(t *testing.T) {
	r := newFixture(t, asText+`url: http://api.example, auth: {username: u, password: p}, headers: {x-note: "<{{ value }}>", host: inner}`,
		func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.Host, " ", r.Header.Get("Authorization"), " ", r.Header.Get("X-Note"))
		})
	r.expect("a: b", "inner Basic dTpw <a: b>")
	for _, text := range []string{"secret\r\nX-Other: 1", "secret\n", "secret\x00"} {
		r.expect(text, "!the header X-Note contains a line break")
	}
}

func TestBodies(t *testing.T) {
	const value = `{"n":9007199254740993,"s":"a&b é","l":[1,"x"],"o":{"k":true},"z":null}`
	for step, expected := range map[string]string{
		"method: GET":             "GET  ",
		"method: PUT":             "PUT application/json " + value,
		"method: POST, body: nil": "POST  ",
		"body: value.s":           "POST text/plain; charset=utf-8 a&b é",
		"body: {id: value.n}, headers: {content-type: a/b}": `POST a/b {"id":9007199254740993}`,
		"form: value":          "POST application/x-www-form-urlencoded n=9007199254740993&s=a%26b+%C3%A9&l=1&l=x&o=%7B%22k%22%3Atrue%7D",
		"form: {a b: value.s}": "POST application/x-www-form-urlencoded a+b=a%26b+%C3%A9",
	} {
		r := newFixture(t, asText+"url: http://api.example, "+step, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s %s", r.Method, r.Header.Get("Content-Type"), body)
		})
		if got, err := r.callWith(record.Value{Data: []byte(value), Format: record.JSON}); got != expected {
			t.Errorf("%s: got %q (%v), expected %q", step, got, err, expected)
		}
	}
	_, err := newFixture(t, "url: http://api.example, form: value", echoURL).callWith(record.Value{})
	expectErrorClass(t, err, pipelines.Unclassified, "must be a mapping")
}

func TestValidationErrors(t *testing.T) {
	const ok = "url: http://api.example, "
	for step, expected := range map[string]string{
		"url: '{{ value }}'":                                           "needs allow_hosts",
		"url: 'http://api.example{{ value }}'":                         "needs allow_hosts",
		"url: 'http://api.example:{{ value }}/'":                       "needs allow_hosts",
		"url: 'api.example/{{ value }}'":                               "must start with http",
		"url: 'http://u:secret@api.example:x/'":                        "not valid",
		"url: '{{ value }}', allow_hosts: '*', auth: {bearer: secret}": "credentials of auth",

		ok + "allow_hosts: other.example":          "does not admit api.example",
		ok + "allow_hosts: 'a.example,b'":          "expected one host",
		ok + "allow_hosts: 'http://api.example'":   "expected one host",
		ok + "allow_hosts: '*api.example'":         "expected one host",
		ok + "body: value, form: value":            "not both",
		ok + "method: GET, form: value":            "query",
		ok + "format: text":                        "needs into",
		ok + "headers: {'a b': c}":                 "not a valid name",
		ok + "headers: {content-length: 1}":        "set automatically",
		ok + `headers: {a: "b\nc"}`:                "line break",
		ok + "headers: {a: b, A: c}":               "set already",
		ok + "auth: {bearer: secret, username: u}": "either",
		ok + "tls: {cert: a.pem}":                  "must be set together",
	} {
		_, err := load(t, step)
		expectErrorClass(t, err, pipelines.Unclassified, expected)
	}
}
