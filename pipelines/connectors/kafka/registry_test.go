package kafka_test

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/pipectl/pipectl/runner/testutil"
)

const (
	userV1 = `{"type":"record","name":"shop.User","fields":[{"name":"name","type":"string"}]}`
	userV2 = `{"type":"record","name":"shop.User","fields":[{"name":"name","type":"string"},{"name":"age","type":"int","default":0}]}`

	uppercasingPipeline = `
sources: [kafka: {topics: IN, format: avro}]
steps: [set: {value.name: upper(value.name)}]
sinks: [kafka: {topic: OUT}]
dead_letter: {kafka: {topic: DEAD}}`
)

type members = map[string]any

func TestRegistryKeepsWhatIsUntouched(t *testing.T) {
	k := newRegistryFixture(t)
	v1, v2 := k.RegisterAvro(userV1, k.InputTopic, k.OutputTopic), k.RegisterAvro(userV2, k.InputTopic, k.OutputTopic)
	foreign := k.RegisterAvro(strings.Replace(userV1, "User", "Guest", 1), k.InputTopic)
	// Encoding again would shorten this length, and correct this version.
	padded := v2(members{"name": ""})[:5] + "\x82\x00a\x00"
	k.ProduceValues(v1(members{"name": "old"}), padded, v1(members{"name": "change"}), foreign(members{"name": "guest"}))
	k.Produce(&kgo.Record{Key: []byte("tombstone")})
	k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN, format: avro, tombstones: pass}]
steps:
  - switch: [{when: value.name == "change", steps: [set: {value.age: 3}]}]
sinks: [kafka: {topic: OUT, format: avro}]`), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, v1(members{"name": "old"}), padded, v2(members{"name": "change", "age": 3}), v2(members{"name": "guest"}), "")
}

func TestRegistryReadsInTheShapeOfALocalSchema(t *testing.T) {
	k := newRegistryFixture(t)
	v1, v2 := k.RegisterAvro(userV1, k.InputTopic), k.RegisterAvro(userV2, k.InputTopic)
	k.ProduceValues(slices.Repeat([]string{v1(members{"name": "a"}), v2(members{"name": "b", "age": 3})}, 50)...)
	k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN, format: avro, schema: {file: user.avsc}}]
sinks: [kafka: {topic: OUT, format: json}]`), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, slices.Repeat([]string{`{"name":"a","email":null}`, `{"name":"b","email":null}`}, 50)...)
	if n := k.RequestCount.Load(); n != 2 {
		t.Errorf("two schemas took %d requests", n)
	}
}

func TestRegistryValuesAreWholeAfterAFieldIsRead(t *testing.T) {
	k := newRegistryFixture(t)
	k.ProduceValues(k.RegisterAvro(userV2, k.InputTopic)(members{"name": "a", "age": 3}))
	for i, step := range []string{"map: value", "set: {value.name: value.name}", "map: {name: value.name, age: 'value[lower(\"AGE\")]'}"} {
		k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN, format: avro, group: IN`+strconv.Itoa(i)+`}]
steps:
  - filter: value.name == "a"
  - `+step+`
sinks: [kafka: {topic: OUT}]`), testutil.StatusOK)
	}
	k.ExpectValues(k.OutputTopic, slices.Repeat([]string{`{"name":"a","age":3}`}, 3)...)
}

func TestRegistrySinkFollowsItsSubject(t *testing.T) {
	k := newRegistryFixture(t)
	v1 := k.RegisterAvro(userV1, k.OutputTopic)
	p := testutil.Start(t, "run", k.WritePipeline(`
sources: [kafka: {topics: IN}]
sinks: [kafka: {topic: OUT, format: avro}]
dead_letter: {kafka: {topic: DEAD}}`))
	k.ProduceValues(`{"name":"a"}`, `{"name":"a","age":1}`)
	k.WaitForCommitted(2)
	k.ExpectValues(k.OutputTopic, v1(members{"name": "a"}))
	k.ExpectDeadLetters(`the schema has no field "age"`)
	v2 := k.RegisterAvro(userV2, k.OutputTopic)
	testutil.WaitUntil(t, "the new version is written", func() bool {
		k.ProduceValues(`{"name":"a","age":1}`)
		return slices.Contains(k.ReadValues(k.OutputTopic), v2(members{"name": "a", "age": 1}))
	})
	k.Terminate(p)
}

func TestRegistryOutageMakesNoDeadLetter(t *testing.T) {
	k := newRegistryFixture(t)
	k.ProduceValues(k.RegisterAvro(userV1, k.InputTopic)(members{"name": "a"}))
	k.FailureStatus.Store(http.StatusServiceUnavailable)
	waitForRetry := func() {
		before := k.RejectedCount.Load()
		testutil.WaitUntil(t, "the request is repeated", func() bool { return k.RejectedCount.Load() > before+1 })
	}
	// Each of these reads the value by another way.
	for i, step := range []string{
		"filter: value.name != nil", "filter: 'any(keys(value), # == \"name\")'", "remove: value.name",
		"aggregate: {by: value.name, value: count()}", "http: {url: '" + k.Server.URL + "/{{ value.name }}'}",
	} {
		yaml := strings.NewReplacer("set: {value.name: upper(value.name)}", step, "format: avro", "format: avro, group: IN"+strconv.Itoa(i)).Replace(uppercasingPipeline)
		p := testutil.Start(t, "run", k.WritePipeline(yaml))
		waitForRetry()
		p.SendSignal(t, syscall.SIGTERM)
		testutil.ExpectContains(t, k.WaitForExit(p, testutil.StatusOK), "cannot use the Schema Registry", "503")
	}
	p := testutil.Start(t, "run", "--once", k.WritePipeline(uppercasingPipeline))
	waitForRetry()
	k.FailureStatus.Store(0)
	k.WaitForExit(p, testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, `{"name":"A"}`)
	k.ExpectDeadLetters()
}

func TestRegistryRecordErrors(t *testing.T) {
	k := newRegistryFixture(t)
	good := k.RegisterAvro(userV1, k.InputTopic)(members{"name": "secret"})
	k.Fake.SeedSchema("other", 1, 50, sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message A {}`})
	k.ProduceValues(`{"name":"secret"}`, "\x00\x00\x00\x00\x63", good[:len(good)-1], "\x00\x00\x00\x00\x32\x00", good)
	if log := k.RunOnce(k.WritePipeline(uppercasingPipeline), testutil.StatusOK); strings.Contains(log, "secret") {
		t.Errorf("the log holds content:\n%s", log)
	}
	k.ExpectValues(k.OutputTopic, `{"name":"SECRET"}`)
	k.ExpectDeadLetters("does not start with Confluent's header", "no schema with the id 99", "field name: unexpected end of data", "`format: protobuf`")
}

func TestRegistryIsWrittenOnlyWhenAsked(t *testing.T) {
	k := newRegistryFixture(t)
	k.ProduceValues(`{"id":1}`, `{"id":"secret"}`, `{}`)
	with := func(schema string) string {
		return k.WritePipeline("\nsources: [kafka: {topics: IN}]\ndead_letter: {kafka: {topic: DEAD}}\nsinks: [kafka: {topic: OUT, format: json_schema, schema: {" + schema + "}}]")
	}
	testutil.ExpectContains(t, k.RunOnce(with(""), testutil.StatusFailed), "subject "+k.OutputTopic+"-value", "register: true")
	testutil.ExpectContains(t, k.RunOnce(with("file: order.json"), testutil.StatusFailed), "order.json is not registered")
	if k.Fake.SubjectExists(k.OutputTopic + "-value") {
		t.Fatal("the schema was registered")
	}
	k.RunOnce(with("file: order.json, register: true"), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "\x00\x00\x00\x00\x01"+`{"id":1}`)
	k.ExpectDeadLetters("#/properties/id/type", "#/required: id")
	k.RunOnce(with("file: order.json"), testutil.StatusOK)
}

func TestRegistryCredentialsAndCertificate(t *testing.T) {
	k := newRegistryFixture(t, srfake.WithAuth("Basic dXNlcjpyaWdodA==")) // user:right
	server := httptest.NewTLSServer(k)
	defer server.Close()
	k.ProduceValues(k.RegisterAvro(userV1, k.InputTopic)(members{"name": "a"}))
	url := "url: '" + server.URL + "'"
	trusted := url + ", tls: {ca: " + strconv.Quote(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))) + "}"
	for options, cause := range map[string]string{
		url: "unknown authority",
		trusted + ", username: user, password: hunter2":                    "rejects the credentials",
		"url: '" + k.Server.URL + "/api', username: user, password: right": "not as a registry does",
	} {
		k.Options = options
		if log := k.RunOnce(k.WritePipeline(uppercasingPipeline), testutil.StatusFailed); !strings.Contains(log, cause) || strings.Contains(log, "hunter2") {
			t.Errorf("expected %q and no password in:\n%s", cause, log)
		}
	}
	password := filepath.Join(t.TempDir(), "password")
	testutil.RequireNoError(t, os.WriteFile(password, []byte("right\n"), 0o600))
	k.Options = trusted + ", username: user, password_file: '" + password + "'"
	k.RunOnce(k.WritePipeline(uppercasingPipeline), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, `{"name":"A"}`)
	k.ExpectDeadLetters()
}

func TestLocalSchemasNeedNoRegistry(t *testing.T) {
	k := newRegistryFixture(t)
	k.Options = ""
	k.ProduceValues("\x02a\x00")
	k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN, format: avro, schema: {file: user.avsc}}]
sinks:
  - kafka: {topic: OUT, format: protobuf, schema: {file: shop/user.proto, id: 7}}
  - kafka: {topic: DEAD, format: avro, schema: {file: user.avsc}}`), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "\x00\x00\x00\x00\x07\x00\x0a\x01a")
	k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: OUT, format: protobuf, schema: {file: shop/user.proto, id: 7}}]
sinks: [kafka: {topic: DEAD, format: json}]`), testutil.StatusOK)
	k.ExpectValues(k.DeadLetterTopic, "\x02a\x00", `{"name":"a"}`)
}

func TestLookupReadsARegistrysFormats(t *testing.T) {
	k := newRegistryFixture(t)
	key, user := k.RegisterAvro(`"string"`, "keys"), k.RegisterAvro(userV1, k.DeadLetterTopic)
	k.Produce(&kgo.Record{Topic: k.DeadLetterTopic, Key: []byte(key("u1")), Value: []byte(user(members{"name": "a"}))})
	k.ProduceValues(`{"id":"u1"}`)
	k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN}]
steps: [lookup: {topic: DEAD, key: value.id, into: value.user, format: avro, key_format: avro}]
sinks: [kafka: {topic: OUT}]`), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, `{"id":"u1","user":{"name":"a"}}`)
}

func TestRegistryValuesCrossTheShuffle(t *testing.T) {
	k := newRegistryFixture(t)
	user := k.RegisterAvro(userV2, k.InputTopic)
	// Encoding again would shorten this length.
	padded, other := user(members{"name": ""})[:5]+"\x82\x00a\x02", user(members{"name": "b", "age": 4})
	k.ProduceValues(padded, user(members{"name": "a", "age": 2}), other)
	k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN, format: avro}]
steps: [dedupe: {by: value.name, within: 1h, partitions: 1}]
sinks: [kafka: {topic: OUT}]`), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, padded, other)

	k.Group += "-fold"
	k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN, format: avro}]
steps: [aggregate: {by: '"all"', value: 'fold("", acc + value.name + string(value.age))'}]
sinks: [kafka: {topic: DEAD}]`), testutil.StatusOK)
	if got := k.ReadValues(k.DeadLetterTopic); len(got) == 0 || got[len(got)-1] != "a1a2b4" {
		t.Errorf("the fold gave %q", got)
	}
}

func TestRegistryResolvesIDsInEachTopicsContext(t *testing.T) {
	k := newRegistryFixture(t)
	linked := k.DeadLetterTopic // a second input, whose subject is in another context
	k.Fake.SeedSchema(k.InputTopic+"-value", 1, 1, sr.Schema{Schema: userV1})
	k.Fake.SeedSchema(":.prod:"+linked+"-value", 1, 1, sr.Schema{Schema: strings.Replace(userV1, `"name":"name"`, `"name":"city"`, 1)})
	k.Fake.SeedSchema(":.prod:"+linked+"-key", 1, 2, sr.Schema{Schema: `"string"`})
	k.Fake.SeedSchema("other", 1, 2, sr.Schema{Schema: `"boolean"`})
	k.ProduceValues("\x00\x00\x00\x00\x01\x02a")
	k.Produce(&kgo.Record{Topic: linked, Key: []byte("\x00\x00\x00\x00\x02\x02k"), Value: []byte("\x00\x00\x00\x00\x01\x02b")})
	k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: [IN, DEAD], format: avro}]
steps:
  - dedupe: {by: meta.topic, within: 1h, partitions: 1}
  - lookup: {topic: DEAD, key: '"k"', into: value.row, format: avro, key_format: avro}
sinks: [kafka: {topic: OUT, format: json}]`), testutil.StatusOK)
	testutil.ExpectText(t, strings.Join(slices.Sorted(slices.Values(k.ReadValues(k.OutputTopic))), " "), `{"city":"b","row":{"city":"b"}} {"name":"a","row":{"city":"b"}}`)
}

func TestRegistryStepsKeepTypesAndBranches(t *testing.T) {
	k := newRegistryFixture(t)
	encode := k.RegisterAvro(`{"type":"record","name":"R","fields":[{"name":"name","type":"string"},{"name":"blob","type":["string","bytes"]},
		{"name":"count","type":["int","long"]},{"name":"at","type":["string",{"type":"long","logicalType":"timestamp-millis"}]}]}`, k.InputTopic, k.OutputTopic)
	build := func(name string) string {
		return encode(members{"name": name, "blob": members{"bytes": []byte{0, 255}}, "count": members{"long": 5}, "at": members{"string": "2024-01-02T04:04:05+01:00"}})
	}
	k.ProduceValues(build("a"))
	k.RunOnce(k.WritePipeline(strings.Replace(uppercasingPipeline, "topic: OUT", "topic: OUT, format: avro", 1)), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, build("A"))
}

const registryTestdata = "testdata/registry"

func newRegistryFixture(t *testing.T, options ...srfake.Option) *testutil.Registry {
	t.Helper()
	k := testutil.NewRegistry(t, options...)
	k.SchemaDir = registryTestdata
	return k
}
