package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A TopicSpec says how to create a topic.
type TopicSpec struct {
	// Partitions is -1 for the cluster's default.
	Partitions int32
	// Required configs affect correctness. Optional ones are omitted if the broker rejects them.
	Required, Optional map[string]string
}

// NewDefaultSpec returns the cluster's defaults, or nil unless create is set.
func NewDefaultSpec(create bool) *TopicSpec {
	if !create {
		return nil
	}
	return &TopicSpec{Partitions: -1}
}

// createTopic succeeds if the topic exists already.
func createTopic(ctx context.Context, client *kgo.Client, topic string, spec *TopicSpec) error {
	admin := kadm.NewClient(client)
	send := func(request createTopicsFunc, optional map[string]string) error {
		configs := map[string]*string{}
		for _, group := range []map[string]string{spec.Required, optional} {
			for name, value := range group {
				configs[name] = &value
			}
		}
		responses, err := request(ctx, spec.Partitions, -1, configs, topic)
		return cmp.Or(err, WithBrokerMessage(responses[topic].Err, responses[topic].ErrMessage))
	}
	err := send(admin.CreateTopics, spec.Optional)
	if IsRejectedRequest(err) && len(spec.Optional) > 0 {
		// The response names at most one config, in free text, so each is validated alone.
		accepted := maps.Clone(spec.Optional)
		maps.DeleteFunc(accepted, func(name, value string) bool {
			return send(admin.ValidateCreateTopics, map[string]string{name: value}) != nil
		})
		if err = send(admin.CreateTopics, accepted); IsRejectedRequest(err) && len(accepted) > 0 {
			err = send(admin.CreateTopics, nil)
		}
	}
	switch {
	case err == nil, errors.Is(err, kerr.TopicAlreadyExists):
		return nil
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		err = newMissingACLError(topic, kmsg.ACLOperationCreate)
	case IsRejectedRequest(err) && len(spec.Required) > 0:
		return fmt.Errorf("cannot create topic %s with the required configs %s: %w", topic, formatConfigs(spec.Required), err)
	}
	return fmt.Errorf("cannot create topic %s: %w", topic, err)
}

type createTopicsFunc func(ctx context.Context, partitions int32, replicas int16, configs map[string]*string, topics ...string) (kadm.CreateTopicResponses, error)

func formatConfigs(configs map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		pairs = append(pairs, name+"="+configs[name])
	}
	return strings.Join(pairs, ", ")
}
