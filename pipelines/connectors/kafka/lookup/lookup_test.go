package lookup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/testutil"
)

// lookupPipeline responds to each line with its row in the input topic, or with the line itself.
const lookupPipeline = `
sources: [stdin: {format: text}]
steps: [lookup: {topic: IN, key: value, into: value, format: text, memory: 1MiB}]
sinks: [stdout: {}]
`

// putRows writes each "key=value" to a partition, and a tombstone for each "key".
func (k *fixture) putRows(partition int32, rows ...string) {
	k.Helper()
	var records []*kgo.Record
	for _, row := range rows {
		key, value, hasValue := strings.Cut(row, "=")
		r := &kgo.Record{Partition: partition, Key: []byte(key)}
		if hasValue {
			r.Value = []byte(value)
		}
		records = append(records, r)
	}
	k.Produce(records...)
}

// expectRows runs a file on the keys of each "key=response", and returns its log.
func (k *fixture) expectRows(path string, rows ...string) string {
	k.Helper()
	p := testutil.Start(k.T, "run", path)
	for _, row := range rows {
		key, response, _ := strings.Cut(row, "=")
		p.WriteLine(k.T, key)
		p.ExpectLine(k.T, response)
	}
	testutil.RequireNoError(k.T, p.Input.Close())
	return k.WaitForExit(p, testutil.StatusOK)
}

// waitForRow asks a running pipeline until it gives a response, which is empty once it has ended.
func waitForRow(t *testing.T, p *testutil.Process, key, response string) {
	t.Helper()
	testutil.WaitUntil(t, key+" is "+response, func() bool {
		_, _ = fmt.Fprintln(p.Input, key)
		line, _ := p.Output.ReadString('\n')
		return strings.TrimSpace(line) == response
	})
}

func (k *fixture) recreateInput() {
	k.Helper()
	_, err := k.Admin.DeleteTopic(k.Context(), k.InputTopic)
	testutil.RequireNoError(k.T, err)
	testutil.WaitUntil(k.T, "the topic is created again", func() bool {
		_, err := k.Admin.CreateTopic(k.Context(), 1, -1, nil, k.InputTopic)
		return err == nil
	})
	// The controller responds before the broker has dropped the old partition, which would still take records.
	testutil.WaitUntil(k.T, "the broker has the new topic", func() bool { return k.GetEndOffsets(k.InputTopic)[0] == 0 })
	k.Client.PurgeTopicsFromProducing(k.InputTopic)
}

func TestLookupReadsOnlyTheTailAfterARestart(t *testing.T) {
	k := newFixture(t, 2)
	var rows []string // five times the lookup's memory
	for i := range 5000 {
		rows = append(rows, fmt.Sprintf("%d=%01000d", i, i))
	}
	k.putRows(0, rows...)
	k.putRows(1, "a=old", "b=bee", "c=sea", "a=new", "c", "empty=")
	path := k.WritePipeline(lookupPipeline)
	testutil.ExpectContains(t, k.expectRows(path, "a=new", "b=bee", "c=c", "empty=", rows[0], rows[4999]), "records=5006")

	k.putRows(1, "b", "c=back")
	testutil.ExpectContains(t, k.expectRows(path, "a=new", "b=b", "c=back", rows[2500]), "records=2 ")
}

func TestLookupFollowsItsTopicThroughACrash(t *testing.T) {
	k := newFixture(t, 1)
	k.putRows(0, "a=1", "b=1")
	path := k.WritePipeline(lookupPipeline)
	p := testutil.Start(t, "run", path)
	waitForRow(t, p, "a", "1")
	waitForRow(t, p, "b", "1")
	waitForRow(t, p, "c", "c")
	k.putRows(0, "a=2", "b", "c=1")
	waitForRow(t, p, "a", "2")
	waitForRow(t, p, "b", "b")
	waitForRow(t, p, "c", "1")

	_, err := k.Admin.UpdatePartitions(k.Context(), 2, k.InputTopic)
	testutil.RequireNoError(t, err)
	testutil.WaitUntil(t, "the new partition takes a row", func() bool {
		k.Client.ForceMetadataRefresh()
		return k.Client.ProduceSync(k.Context(), &kgo.Record{Topic: k.InputTopic, Partition: 1, Key: []byte("d"), Value: []byte("1")}).FirstErr() == nil
	})
	waitForRow(t, p, "d", "1")

	p.SendSignal(t, syscall.SIGKILL)
	_ = p.Wait()
	k.putRows(0, "c")
	k.expectRows(path, "a=2", "b=b", "c=c", "d=1")
}

func TestLookupSeesCommittedRowsOnly(t *testing.T) {
	k := newFixture(t, 1)
	writer := k.NewClient(kgo.TransactionalID(k.Group), kgo.DefaultProduceTopic(k.InputTopic))
	testutil.RequireNoError(t, writer.BeginTransaction())
	testutil.RequireNoError(t, writer.ProduceSync(k.Context(), kgo.KeyStringRecord("a", "aborted")).FirstErr())
	k.putRows(0, "b=behind")

	p := testutil.Start(t, "run", k.WritePipeline(lookupPipeline))
	p.WriteLine(t, "b")
	p.WriteLine(t, "a")
	testutil.WaitUntil(t, "the store is open", func() bool {
		found, _ := filepath.Glob(filepath.Join(filepath.Dir(p.Args[2]), ".pipectl", k.Group, "lookup", "*", "OPTIONS*"))
		return len(found) > 0
	})
	testutil.RequireNoError(t, writer.EndTransaction(k.Context(), kgo.TryAbort))
	p.ExpectLine(t, "behind")
	p.ExpectLine(t, "a")
}

func TestLookupRebuildsAStoreThatCannotCatchUp(t *testing.T) {
	for because, invalidate := range map[string]func(*fixture){
		"created again": func(k *fixture) {
			k.recreateInput()
			k.putRows(0, "x=1", "b=2")
		},
		"no longer has the offset": func(k *fixture) {
			k.putRows(0, "a", "b=2")
			_, err := k.Admin.DeleteRecords(k.Context(), kadm.Offsets{k.InputTopic: {0: {Topic: k.InputTopic, At: 2}}})
			testutil.RequireNoError(k.T, err)
		},
		"delete.retention.ms": func(k *fixture) {
			k.putRows(0, "a", "b=2")
			_, err := k.Admin.AlterTopicConfigs(k.Context(), []kadm.AlterConfig{{Name: "delete.retention.ms", Value: new("1")}}, k.InputTopic)
			testutil.RequireNoError(k.T, err)
		},
	} {
		t.Run(because, func(t *testing.T) {
			k := newFixture(t, 1)
			k.putRows(0, "a=1")
			path := k.WritePipeline(lookupPipeline)
			k.expectRows(path, "a=1")
			invalidate(k)
			testutil.ExpectContains(t, k.expectRows(path, "a=a", "b=2"), "rebuilding the local store of a table", because)
		})
	}
}

func TestLookupStopsWhenItsTopicIsReplaced(t *testing.T) {
	k := newFixture(t, 1)
	k.putRows(0, "a=1")
	p := testutil.Start(t, "run", k.WritePipeline(lookupPipeline))
	waitForRow(t, p, "a", "1")
	k.recreateInput()
	waitForRow(t, p, "a", "")
	testutil.ExpectContains(t, k.WaitForExit(p, testutil.StatusFailed), "the table of topic "+k.InputTopic, "deleted")
}

func TestLookupEnrichesATopicOnce(t *testing.T) {
	k := newFixture(t, 1)
	k.Produce(&kgo.Record{Topic: k.DeadLetterTopic, Key: []byte{0, 0, 0, 0, 0, 0, 1, 0}, Value: []byte(`{"name": "Ada"}`)},
		&kgo.Record{Topic: k.DeadLetterTopic, Value: []byte("1")})
	k.ProduceValues(`{"user":256}`, `{"user":7}`)
	log := k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN}]
steps: [lookup: {topic: DEAD, key_format: int64, key: value.user, into: value.user, on_miss: drop}]
sinks: [kafka: {topic: OUT}]`), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, `{"user":{"name":"Ada"}}`)
	testutil.ExpectContains(t, log, "leaves out records", "offset=1")
}

func TestLookupNamesAMissingTopic(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(strings.Replace(lookupPipeline, "IN", "IN-missing", 1))
	testutil.ExpectContains(t, k.RunOnce(path, testutil.StatusFailed), "p.yaml:4:", "topic "+k.InputTopic+"-missing does not exist")
	if _, err := os.Stat(filepath.Join(filepath.Dir(path), ".pipectl")); err == nil {
		t.Error("a state directory was made for nothing")
	}
}
