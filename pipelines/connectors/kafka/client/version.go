package client

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// minBrokerVersion is the oldest Apache Kafka that implements every apiRequirement.
const minBrokerVersion = "2.5"

// An apiRequirement is the oldest version of a request that is safe to use. The
// client would otherwise fall back to an older one, and omit the fields that it lacks.
type apiRequirement struct {
	key     kmsg.Key
	version int16
	purpose string
}

var (
	baseRequirements        = []apiRequirement{{kmsg.Produce, 3, "headers and idempotent writes"}, {kmsg.Fetch, 4, "reading committed records"}}
	sourceRequirements      = []apiRequirement{{kmsg.JoinGroup, 5, "static group membership"}}
	transactionRequirements = []apiRequirement{
		{kmsg.TxnOffsetCommit, 3, "fencing under exactly_once"}, {kmsg.OffsetFetch, 7, "stable offsets under exactly_once"},
	}
)

// checkBrokerVersion fails if the broker lacks a request version that the pipeline needs.
func (c *Cluster) checkBrokerVersion(ctx context.Context) error {
	response, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, c.Client)
	if err != nil {
		return err
	}
	c.apiVersions = map[kmsg.Key]int16{}
	for _, api := range response.ApiKeys {
		c.apiVersions[kmsg.Key(api.ApiKey)] = api.MaxVersion
	}
	requirements := [][]apiRequirement{baseRequirements}
	if c.JoinsGroup {
		requirements = append(requirements, sourceRequirements)
	}
	if c.UsesTransactions {
		requirements = append(requirements, transactionRequirements)
	}
	for _, group := range requirements {
		for _, required := range group {
			if c.apiVersions[required.key] < required.version {
				return fmt.Errorf("the broker is too old: it lacks version %d of the %s request, which is required for %s; use Kafka %s or later",
					required.version, required.key.Name(), required.purpose, minBrokerVersion)
			}
		}
	}
	return nil
}

// SupportsRequest reports whether the broker implements any version of a request.
func (c *Cluster) SupportsRequest(key kmsg.Key) bool {
	_, supported := c.apiVersions[key]
	return supported
}
