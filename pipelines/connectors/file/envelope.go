package file

import (
	"encoding/base64"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines/record"
)

const envelopeDoc = "As the `dead_letter` sink, it writes each record as one JSON object that loses nothing. " +
	"`key` and `value` hold the record's bytes as text, or null, and `format` tells how the value was to be read. " +
	"`headers` is a list of `name` and `value`. Bytes that are not UTF-8 are in `key_base64`, `value_base64` or `name_base64` instead. " +
	"Beside `timestamp` come `error`, `step`, `source`, `partition` and `offset`, which repeat the `pipectl-` headers: " +
	"`jq -r .error` lists the causes, and `jq -r .value` gives back the input."

// appendEnvelope appends all of a failed record as one JSON object. The value
// is a string even if it claims to be JSON, because it may have failed for not being so.
func appendEnvelope(dst []byte, r *record.Record) []byte {
	dst = append(dst, '{')
	for _, note := range []string{"error", "step", "source"} {
		dst = append(appendField(dst, note, r.Header("pipectl-"+note)), ',')
	}
	dst = strconv.AppendInt(append(dst, `"partition":`...), int64(r.SourcePartition.Partition), 10)
	dst = strconv.AppendInt(append(dst, `,"offset":`...), r.Offset, 10)
	dst = time.UnixMilli(r.Timestamp).UTC().AppendFormat(append(dst, `,"timestamp":"`...), time.RFC3339Nano)
	dst = appendField(append(dst, `",`...), "key", r.Key.Data)
	dst = appendField(append(dst, ','), "value", r.Value.Data)
	if !r.Value.IsNil() {
		dst = appendField(append(dst, ','), "format", []byte(r.Value.Format.Name))
	}
	dst = append(dst, `,"headers":[`...)
	for i, h := range r.Headers {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendField(append(dst, '{'), "name", record.TextValue(h.Name).Data)
		dst = append(appendField(append(dst, ','), "value", h.Value), '}')
	}
	return append(dst, "]}"...)
}

// appendField appends "name":"data", or "name_base64" where JSON cannot represent the bytes.
func appendField(dst []byte, name string, data []byte) []byte {
	dst = append(append(dst, '"'), name...)
	switch {
	case data == nil:
		return append(dst, `":null`...)
	case utf8.Valid(data):
		dst, _ = jsontext.AppendQuote(append(dst, `":`...), data) // only bad UTF-8 fails
		return dst
	default:
		return append(base64.StdEncoding.AppendEncode(append(dst, `_base64":"`...), data), '"')
	}
}
