package kafka_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

func TestConfluentsSerializers(t *testing.T) {
	python := testutil.RequireEnv(t, "PIPECTL_TEST_PYTHON")
	t.Parallel()
	for _, c := range []struct{ format, schemas, seen, expected string }{
		{
			format:  "avro",
			schemas: "schema: {subject: IN-value}, key_schema: {subject: IN-key}",
			seen: `["k",{"id":9007199254740993,"user":{"name":"ZOË","email":null},"status":"PAID","price":0.33,` +
				`"at":"2024-02-29T12:00:00.000001Z","day":"1969-12-31","photo":"AP8=","counts":{"a":1,"b":null}}]`,
			expected: `["k",{"id":9007199254740993,"user":{"name":"ZOË","email":null},"status":"PAID","price":"Decimal('0.33')",` +
				`"at":"datetime.datetime(2024, 2, 29, 12, 0, 0, 1, tzinfo=datetime.timezone.utc)","day":"datetime.date(1969, 12, 31)",` +
				`"photo":"b'\\x00\\xff'","counts":{"a":1,"b":null}}]`,
		},
		{
			format:  "protobuf",
			schemas: "schema: {file: order.proto, message: Order, register: true}, key_schema: {subject: IN-key}",
			seen: `[{"id":7},{"id":9007199254740993,"user":{"name":"ZOË"},"status":"PAID","price":0.33,` +
				`"at":"2024-02-29T12:00:00.000001Z","photo":"AP8=","counts":{"a":1}}]`,
			expected: `["id: 7","id: 9007199254740993 user { name: \"ZOË\" } status: PAID price { value: \"!\" precision: 2 scale: 2 } ` +
				`at { seconds: 1709208000 nanos: 1000 } photo: \"\\000\\377\" counts { key: \"a\" value: 1 }"]`,
		},
		{
			format:   "json_schema",
			schemas:  "schema: {file: order.json, register: true}, key_schema: {subject: IN-key}",
			seen:     `["k",{"id":9007199254740993,"status":"PAID","user":{"name":"ZOË"}}]`,
			expected: `["k",{"id":9007199254740993,"status":"PAID","user":{"name":"ZOË"}}]`,
		},
	} {
		t.Run(c.format, func(t *testing.T) {
			k := newRegistryFixture(t)
			client := func(action, topic string) string {
				cmd := exec.CommandContext(t.Context(), python, "client.py", action, c.format, k.Server.URL, k.Brokers, topic)
				cmd.Dir, cmd.Stderr = registryTestdata, t.Output()
				output, err := cmd.Output()
				testutil.RequireNoError(t, err)
				return strings.TrimSpace(string(output))
			}
			formats := "format: " + c.format + ", key_format: " + c.format
			client("write", k.InputTopic)
			k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN, `+formats+`}]
steps:
  - set: {value.status: '"PAID"', value.user.name: upper(value.user.name), key: 'fromJSON(toJSON(key))'}
sinks: [kafka: {topic: OUT, `+formats+`, `+c.schemas+`}]`), testutil.StatusOK)
			testutil.ExpectText(t, client("read", k.OutputTopic), c.expected)

			k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: OUT, `+formats+`}]
steps: [map: '[key, value]']
sinks: [kafka: {topic: DEAD}]`), testutil.StatusOK)
			k.ExpectValues(k.DeadLetterTopic, c.seen)

			testutil.ExpectContains(t, k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN, group: as-json-IN}]
steps: [filter: value.id > 0]
sinks: [discard: {}]`), testutil.StatusFailed), "`format: "+c.format+"`")
		})
	}
}
