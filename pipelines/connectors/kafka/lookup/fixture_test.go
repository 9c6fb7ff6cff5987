package lookup_test

import (
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

// A fixture adds this package's helpers to a test's topics.
type fixture struct{ *testutil.Kafka }

func newFixture(t *testing.T, partitionCount int32) *fixture {
	t.Helper()
	return &fixture{testutil.NewKafka(t, partitionCount)}
}
