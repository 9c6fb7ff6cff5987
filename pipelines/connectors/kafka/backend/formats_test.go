package backend

import (
	"strings"
	"testing"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/record"
)

// The data in these tests was written by an earlier build, and must never change.

func TestCheckpointFormat1Opens(t *testing.T) {
	got, err := decodeCheckpoint([]byte("0123456789abcdef\xd0\x0f\x80\xa0\xab\xfe\xf9\x62"))
	if expected := (checkpoint{client.TopicID([]byte("0123456789abcdef")), 1000, time.UnixMilli(1700000000000)}); err != nil || got != expected {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestPositionFormat1Opens(t *testing.T) {
	got, err := decodePosition([]byte("orders.v2 11"), []byte("9007199254740993 3031323334353637 pipectl/1 a:b:c"))
	if err != nil || got.Topic != "orders.v2" || got.Partition != 11 || got.At != 9007199254740993 ||
		got.topicID != "3031323334353637" || got.Metadata != "pipectl/1 a:b:c" {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestWatermarkFormat1Opens(t *testing.T) {
	got := parseWatermark("pipectl/1 a:b:c clock=-5,1700000000000,true")
	if expected := (record.Watermark{Time: -5, LastRecordTime: 1700000000000, MayBeLate: true}); *got != expected {
		t.Fatalf("got %+v", got)
	}
}

func TestFingerprintFormat1Opens(t *testing.T) {
	const metadata = "pipectl/1 other:00000000:00 totals:3610a686:3031323334353637"
	for _, c := range []struct{ signature, changelog, expected string }{
		{"hello", "0123456789abcdef", ""},
		{"changed", "0123456789abcdef", "other fields"},
		{"hello", "another topic id", "was deleted"},
	} {
		s := &step{
			ComponentInfo: pipelines.ComponentInfo{ID: "totals"}, spec: pipelines.StateSpec{Signature: c.signature},
			changelogInfo: &client.TopicInfo{ID: client.TopicID([]byte(c.changelog))},
		}
		if err := s.checkFingerprint(metadata); (err == nil) != (c.expected == "") || err != nil && !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestFingerprintWithZeroTopicIDOpensAfterBrokerUpgrade(t *testing.T) {
	s := &step{
		ComponentInfo: pipelines.ComponentInfo{ID: "totals"}, spec: pipelines.StateSpec{Signature: "hello"},
		changelogInfo: &client.TopicInfo{ID: client.TopicID([]byte("0123456789abcdef"))},
	}
	if err := s.checkFingerprint("pipectl/1 totals:3610a686:0000000000000000 first=0,5 changelog-first=0,6"); err != nil {
		t.Fatal(err)
	}
}
