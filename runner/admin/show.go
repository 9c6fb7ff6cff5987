package admin

import (
	"encoding/json"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/state"
)

// What JSON cannot represent is shown in base64, in a field with the suffix _base64.
type (
	shownKey struct {
		Key       any    `json:"key,omitempty"`
		KeyBase64 []byte `json:"key_base64,omitempty"`
	}
	shownValue struct {
		Value       any    `json:"value,omitempty"`
		ValueBase64 []byte `json:"value_base64,omitempty"`
	}
)

type recordJSON struct {
	From      string `json:"from"`
	Timestamp string `json:"timestamp"`
	shownKey
	shownValue
	Headers [][2]*string `json:"headers,omitempty"`
}

// A ShownEntry is a [state.Entry] as JSON.
type ShownEntry struct {
	shownKey
	WindowStart string `json:"window_start,omitempty"`
	WindowEnd   string `json:"window_end,omitempty"`
	shownValue
	Error string `json:"error,omitempty"`
}

// ShowEntry returns e as a state query shows it.
func ShowEntry(e state.Entry) ShownEntry { return form{}.entry(e) }

// A form is how keys and values are encoded. A browser requests them as strings, since
// it would round the numbers in JSON.
type form struct{ strings bool }

func getForm(r *http.Request) form { return form{r.URL.Query().Get("as") == "text"} }

func (f form) record(r *record.Record) recordJSON {
	shown := recordJSON{From: r.Location(), Timestamp: formatTime(r.Timestamp)}
	shown.Key, shown.KeyBase64 = f.value(r.Key)
	shown.Value, shown.ValueBase64 = f.value(r.Value)
	for _, h := range r.Headers {
		header := [2]*string{&h.Name}
		if h.Value != nil {
			header[1] = new(string(h.Value))
		}
		shown.Headers = append(shown.Headers, header)
	}
	return shown
}

func (f form) entry(e state.Entry) (shown ShownEntry) {
	shown.Key, shown.KeyBase64 = f.value(record.TextValue(e.Key))
	if e.Window != nil {
		shown.WindowStart, shown.WindowEnd = formatTime(e.Window.Start), formatTime(e.Window.End)
	}
	if e.Err != nil {
		shown.Error = e.Err.Error()
	} else {
		shown.Value, shown.ValueBase64 = f.value(e.Value)
	}
	return shown
}

func formatTime(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }

// value shows what only claims to be JSON as text, which is what someone who
// is looking for a bad record needs.
func (f form) value(v record.Value) (shown any, raw []byte) {
	plain, err := v.Plain(new(record.Arena))
	if err != nil || !utf8.Valid(plain.Data) {
		return nil, v.WithoutTypes(new(record.Arena)).Data
	}
	if data, err := expression.AppendJSON(nil, plain); err == nil && (!f.strings || plain.IsNil()) {
		return json.RawMessage(data), nil
	}
	return string(plain.Data), nil
}
