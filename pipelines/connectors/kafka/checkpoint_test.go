package kafka

import (
	"maps"
	"testing"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/record"
)

// The data is format 1, and must never change.
func TestCheckpointFormat1Opens(t *testing.T) {
	const stored = "\x01\x01\x07orders0123456789abcdef\x06\xd0\x0f\x09\x80\xa0\xab\xfe\xf9\x62\x01"
	expected := checkpoint{{Topic: "orders", Number: 3}: {
		client.TopicID([]byte("0123456789abcdef")), 1000, record.Watermark{Time: -5, LastRecordTime: 1700000000000, Idle: true},
	}}
	if actual, err := decodeCheckpoint([]byte(stored)); err != nil || !maps.Equal(actual, expected) {
		t.Fatalf("got %+v, %v", actual, err)
	}
	if encoded := expected.encode(); string(encoded) != stored {
		t.Fatalf("got %q", encoded)
	}
	for length := 1; length < len(stored); length++ {
		if _, err := decodeCheckpoint([]byte(stored[:length])); err == nil {
			t.Errorf("its first %d bytes were accepted as a checkpoint", length)
		}
	}
	if _, err := decodeCheckpoint([]byte("\x02" + stored[1:])); err == nil {
		t.Error("version 2 was accepted")
	}
}
