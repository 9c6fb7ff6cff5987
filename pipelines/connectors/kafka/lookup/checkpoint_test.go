package lookup

import (
	"reflect"
	"testing"
	"time"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

// The data was written by an earlier build, and must never change.
func TestTableCheckpointFormat1Opens(t *testing.T) {
	const stored = "\x010123456789abcdef\x80\xa0\xab\xfe\xf9\x62\x02\xd0\x0f\x00"
	got, err := decodeCheckpoint([]byte(stored))
	expected := checkpoint{client.TopicID([]byte("0123456789abcdef")), time.UnixMilli(1700000000000), map[int32]int64{0: 1000, 1: 0}}
	if err != nil || !reflect.DeepEqual(got, expected) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for length := range stored {
		if _, err := decodeCheckpoint([]byte(stored[:length])); err == nil {
			t.Errorf("its first %d bytes were accepted as a checkpoint", length)
		}
	}
}
