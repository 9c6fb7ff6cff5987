package lookup_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/testutil"
)

const registryKey = "\x00\x00\x00\x00\x07\x02a"

// writeKeyPipeline writes a pipeline that looks the input up in the dead-letter topic, with more options.
func (k *fixture) writeKeyPipeline(options string) string {
	return k.WritePipeline(`
sources: [kafka: {topics: IN, format: text}]
steps: [lookup: {topic: DEAD, into: value, format: text` + options + `}]
sinks: [kafka: {topic: OUT}]`)
}

func (k *fixture) putBinaryRow(key string, value []byte) {
	k.Helper()
	k.Produce(&kgo.Record{Topic: k.DeadLetterTopic, Key: []byte(key), Value: value})
}

func TestLookupRefusesUnreadableKeysUntilTheyAreDeleted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ options, key, expected string }{
		"registry header": {"", registryKey, "Schema Registry header (schema 7)"},
		"int64":           {"", "\x00\x00\x00\x00\x00\x00\x01\x00", "int64"},
		"not UTF-8":       {"", "secret\xff", "is binary"},
		"not int64":       {", key_format: int64", "secret", "needs 8 bytes"},
		"not JSON":        {", key_format: json", "secret", "key_format json"},
	} {
		t.Run(name, func(t *testing.T) {
			k := newFixture(t, 1)
			path := k.writeKeyPipeline(", key: value" + c.options)
			k.putBinaryRow(c.key, []byte("row"))
			k.ProduceValues("a")
			for range 2 {
				log := k.RunOnce(path, testutil.StatusFailed)
				testutil.ExpectContains(t, log, "p.yaml:4:", "partition 0, offset 0", "key_format", c.expected)
				if strings.Contains(log, "secret") {
					t.Fatalf("the log quotes the key:\n%s", log)
				}
			}
			k.putBinaryRow(c.key, nil)
			k.RunOnce(path, testutil.StatusOK)
			k.ExpectValues(k.OutputTopic, "a")
		})
	}
}

func TestLookupStopsAtAnUnreadableKeyWhileRunning(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(lookupPipeline)
	p := testutil.Start(t, "run", path)
	waitForRow(t, p, "a", "a")
	k.putRows(0, registryKey+"=row")
	waitForRow(t, p, "a", "")
	testutil.ExpectContains(t, k.WaitForExit(p, testutil.StatusFailed), "key_format")
	testutil.ExpectContains(t, k.RunOnce(path, testutil.StatusFailed), "key_format")
}

func TestLookupComparesBinaryKeysOnlyAsBytes(t *testing.T) {
	k := newFixture(t, 1)
	k.Produce(kgo.KeyStringRecord(registryKey, "record"))
	testutil.ExpectContains(t, k.RunOnce(k.writeKeyPipeline(""), testutil.StatusFailed), "the source's key_format")

	k.putBinaryRow(registryKey, []byte("row"))
	k.RunOnce(k.writeKeyPipeline(", key_format: bytes"), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "row")
}
