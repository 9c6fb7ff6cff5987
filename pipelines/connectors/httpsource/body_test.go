package httpsource

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/pipectl/pipectl/pipelines/record"
)

func FuzzCheckJSON(f *testing.F) {
	for _, seed := range []string{"", " ", "1", " {} \n", `{"a":1,"a":[2]}`, "1 2", "1x", "truefalse", "[1,]", "[1", "]", `{"a"}`, `"\ud800"`, "\xef\xbb\xbf1"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		valid := json.Valid(record.TrimByteOrderMark(body)) && utf8.Valid(body)
		if err := checkJSON(body, len(body)); valid != (err == nil) {
			t.Errorf("%q is valid: %v; got %v", body, valid, err)
		}
	})
}
