package client

import (
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// FetchMaxWait is how long a broker holds an empty fetch, and so how long a
	// partition that was paused may wait for the next.
	FetchMaxWait = 500 * time.Millisecond
	// InitialFetchBytes is the fetch size until a [FetchSizer] changes it.
	InitialFetchBytes = 1 << 20
	minFetchBytes     = 64 << 10
	// fetchMemory is what one round of fetches should take once it is decoded.
	// The reader holds one round, and the client the next.
	fetchMemory = 3 << 20
	// decodedRecordBytes is what the client needs for a record beside its content.
	decodedRecordBytes = 200
)

// A FetchSizer bounds the memory of fetches. Kafka's limit counts bytes on the
// wire, and small or compressed records take many times that when decoded.
type FetchSizer struct {
	wire, decoded atomic.Int64
}

// OnFetchBatchRead implements [kgo.HookFetchBatchRead].
func (s *FetchSizer) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	s.wire.Add(int64(batch.CompressedBytes))
	s.decoded.Add(int64(batch.UncompressedBytes + batch.NumRecords*decodedRecordBytes))
}

// Resize sets the fetch size of client from the batches since the last call.
func (s *FetchSizer) Resize(client *kgo.Client) {
	if s.decoded.Load() < InitialFetchBytes {
		return // the sample is too small
	}
	brokers := int64(max(len(client.DiscoveredBrokers()), 1))
	size := int32(max(fetchMemory*s.wire.Swap(0)/s.decoded.Swap(0)/brokers, minFetchBytes))
	client.UpdateFetchMaxBytes(size, min(size, InitialFetchBytes))
}
