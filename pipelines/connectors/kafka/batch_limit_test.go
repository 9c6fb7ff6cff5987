package kafka_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/broker"
	"github.com/pipectl/pipectl/runner/testutil"
)

// A oversizedCompressor writes Snappy that announces a byte more than 256MiB.
type oversizedCompressor struct{}

func (oversizedCompressor) Compress(*bytes.Buffer, []byte, ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	return binary.AppendUvarint(nil, 256<<20+1), kgo.CodecSnappy
}

func TestKafkaBatchThatIsTooLargeStopsThePipeline(t *testing.T) {
	t.Parallel()
	b, err := broker.Start("127.0.0.1:0") // Apache Kafka would not take the batch
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, b.Close()) })
	k := &testutil.Kafka{T: t, Brokers: b.Addr(), Group: "limit", InputTopic: "in"}
	k.Client = k.NewClient(kgo.WithCompressor(oversizedCompressor{}))
	k.Admin = kadm.NewClient(k.Client)
	k.CreateTopic(k.InputTopic, 1, nil)
	k.Produce(&kgo.Record{Key: []byte("k"), Value: make([]byte, 100)})
	for _, yaml := range []string{
		"\nsources: [kafka: {topics: IN}]",
		"\nsources: [generate: {value: index, count: 1}]\nsteps: [lookup: {topic: IN, key: value, into: value}]",
	} {
		testutil.ExpectContains(t, k.RunOnce(k.WritePipeline(yaml+"\nsinks: [stdout: {}]"), testutil.StatusFailed),
			"topic in, partition 0: the batch at offset 0 is larger than 256MiB once it is decompressed")
	}
}
