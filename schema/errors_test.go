package schema_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/schema"
)

func TestExcerpt(t *testing.T) {
	n := mustParse(t, "é:\t${WORD} §").Get("é")
	equal(t, n.ErrorAt(8, "bad %q", n.Text).Error(),
		"p.yaml:1:12: bad the text made with ${WORD}\n    é:\t${WORD} §\n      \t        ^")

	n = mustParse(t, strings.Repeat("a", 500)+"§"+strings.Repeat("b", 500))
	equal(t, n.ErrorAt(500, "long").Error(),
		"p.yaml:1:501: long\n    …"+strings.Repeat("a", 100)+"§"+strings.Repeat("b", 99)+"…\n    "+strings.Repeat(" ", 101)+"^")
}

func TestExcerptsHideSecrets(t *testing.T) {
	_, err := load("name: n\ncluster: {key: hunter2, brokers: []}")
	equal(t, err.Error(), `p.yaml:2:34: "brokers" must not be empty
    cluster: {key: [redacted], brokers: []}
                                        ^`)

	for _, src := range []string{
		"cluster: {key: [hunter2]}",
		"cluster: {key: '${UNSET:-hunter2}'}",
		"cluster: {kye: hunter2}",
		"cluster: {key: hunter2, brokers: f(a, b)}",
		"cluster: {}\nkey: hunter2",
		"cluster:\n  key: !hunter2",
		"cluster:\n  key: &hunter2",
		"cluster:\n  key: |\n    hunter2${UNSET}",
		"password: @a, hunter2",
		"password: *hunter2",
		"sinks: [{smpt: {password: 'a, hunter2'}}]",
		"count: postgres://user:hunter2@host/db",
		"count: ${WORD}",
	} {
		if _, err := load("name: n\n" + src); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", src, err)
		}
	}
	for _, line := range []string{"cluster: {key: '${WORD}'}", "steps: {map: {token: a § b}}"} {
		if _, err := load("name: n\n" + line); err == nil || !strings.Contains(err.Error(), line) {
			t.Errorf("%s contains no secret: %v", line, err)
		}
	}
}

func TestSecretIsRedacted(t *testing.T) {
	c := cluster{Key: "hunter2"}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v %s %q %x %d", c, c, c, c.Key, c.Key, c.Key, c.Key)
	out.WriteString(c.Key.String())
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "key", c.Key, "cluster", c)
	equal(t, json.NewEncoder(&out).Encode(c), nil)
	equal(t, strings.Count(out.String(), "[redacted]"), 11)
}

func TestJoin(t *testing.T) {
	equal(t, schema.Join(nil, schema.Join()), nil)

	root := mustParse(t, "a: 1\nb: 2")
	a, b, placeless := root.Get("a"), root.Get("b"), errors.New("placeless")
	err := schema.Join(
		b.Errorf("second"), nil,
		errors.Join(a.Errorf("first"), schema.Join(b.Errorf("second"))),
		fmt.Errorf("%w and %w", placeless, placeless),
	)
	equal(t, headlines(err), "placeless and placeless\n1:4: first\n2:4: second")
	equal(t, errors.Is(err, placeless), true)

	var many error
	for i := range 25 {
		many = schema.Join(many, a.Errorf("number %d", i))
	}
	equal(t, strings.HasSuffix(headlines(many), "number 19\nand 5 more"), true)
}

func TestSuggest(t *testing.T) {
	known := []string{"id", "by", "topic", "topics", "dead_letter"}
	for word, meant := range map[string]string{"topci": "topic", "Topics": "topics", "deadLetter": "dead_letter", "di": "id", "x": "", "": "", "queue": ""} {
		expected := ""
		if meant != "" {
			expected = `; did you mean "` + meant + `"?`
		}
		equal(t, schema.Suggest(word, known), expected)
	}
}
