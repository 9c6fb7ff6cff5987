package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// ListBounds returns the first and the next offset of each partition of topics.
func (c *Cluster) ListBounds(ctx context.Context, topics ...string) (starts, ends kadm.ListedOffsets, err error) {
	if starts, err = ListOffsets(ctx, c.Admin.ListStartOffsets, topics); err != nil {
		return nil, nil, err
	}
	ends, err = ListOffsets(ctx, c.Admin.ListEndOffsets, topics)
	return starts, ends, err
}

// ListOffsets calls list, a method of [kadm.Client], until it succeeds for every partition.
func ListOffsets(ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error), topics []string) (listed kadm.ListedOffsets, err error) {
	err = RetryWithBackoff(ctx, MetadataTimeout, func() error {
		listed, err = list(ctx, topics...)
		return cmp.Or(err, listed.Error())
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the offsets of %v: %w", topics, err)
	}
	return listed, nil
}

// FetchOffsets returns the committed offsets of group, which need not exist.
func (c *Cluster) FetchOffsets(ctx context.Context, group string) (committed kadm.OffsetResponses, err error) {
	err = RetryWithBackoff(ctx, MetadataTimeout, func() error {
		if committed, err = c.Admin.FetchOffsets(ctx, group); errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		return cmp.Or(err, committed.Error())
	})
	if err != nil {
		return nil, fmt.Errorf("cannot fetch the offsets of group %s: %w", group, err)
	}
	return committed, nil
}
