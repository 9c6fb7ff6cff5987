package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

// permanentErrors are those that neither waiting nor a new client will resolve.
var permanentErrors = []error{
	ErrNoTopic, kerr.FencedInstanceID, kerr.InconsistentGroupProtocol, kerr.InvalidGroupID, kerr.InvalidSessionTimeout,
	kerr.InvalidTransactionTimeout, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed,
	kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.MessageTooLarge, kerr.RecordListTooLarge,
	kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.InvalidTopicException, kerr.InvalidConfig, kerr.PolicyViolation,
	kerr.InvalidReplicationFactor, kerr.InvalidPartitions, kerr.UnsupportedVersion, kerr.UnsupportedCompressionType,
	kgo.ErrMaxDecompress,
}

// IsPermanent gives an explicit classification precedence over the error code.
func IsPermanent(err error) bool {
	if class := pipelines.ClassOf(err); class == pipelines.FatalError || class == pipelines.AbortError {
		return class == pipelines.FatalError
	}
	return isAnyOf(err, permanentErrors...)
}

func isAnyOf(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// IsRejectedRequest reports whether a broker, or its policy, does not allow an admin request or one of its configs.
func IsRejectedRequest(err error) bool {
	return isAnyOf(err, kerr.PolicyViolation, kerr.InvalidConfig, kerr.InvalidRequest, kerr.UnsupportedVersion)
}

// WithBrokerMessage appends the ErrMessage of a response to its error, which has only a generic description. Nil stays nil.
func WithBrokerMessage(err error, message string) error {
	if err == nil || message == "" || strings.Contains(err.Error(), message) {
		return err
	}
	return fmt.Errorf("%w (broker message: %s)", err, message)
}

// Classify marks an error from Kafka. After any of them the outcome of the requests
// in flight is unknown, so the task must restart from the last commit.
func Classify(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.FencedInstanceID):
		return pipelines.Fatal(fmt.Errorf("fenced by another process with the same group.instance.id, which comes from a copy of this state directory; give each instance its own --state-dir: %w", err))
	case IsPermanent(err):
		return pipelines.Fatal(ExplainPermanent(err))
	default:
		return pipelines.Abort(err)
	}
}

// ExplainPermanent replaces the client's message where a user could not act on them.
func ExplainPermanent(err error) error {
	if batch, ok := errors.AsType[*kgo.ErrDecompressTooLarge](err); ok {
		return fmt.Errorf("topic %s, partition %d: the batch at offset %d is larger than %s once it is decompressed; the next is at offset %d",
			batch.Topic, batch.Partition, batch.Offset, schema.Size(maxBatchSize), batch.NextOffset)
	}
	return ExplainACL(err)
}

func isCanceled(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, kgo.ErrClientClosed)
}
