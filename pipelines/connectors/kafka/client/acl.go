package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// An aclError is an authorization failure, with the ACL that is missing.
type aclError struct {
	cause   error
	message string
}

func (e aclError) Unwrap() error { return e.cause }
func (e aclError) Error() string { return e.message }

var requiredACLs = map[*kerr.Error]string{
	kerr.TopicAuthorizationFailed:           "a topic needs Read to be read, Write to be written and Delete to be deleted",
	kerr.GroupAuthorizationFailed:           "the user needs Read on the group, and Delete for `pipectl reset`",
	kerr.TransactionalIDAuthorizationFailed: "the user needs Write on the transactional ids that start with the pipeline's name",
	kerr.ClusterAuthorizationFailed:         "a producer needs Write on some topic, or before Kafka 2.8 IdempotentWrite on the cluster",
}

// ExplainACL adds to an authorization failure the ACL that is missing. It returns any
// other error, and one that is explained already, as it is.
func ExplainACL(err error) error {
	code, _ := errors.AsType[*kerr.Error](err)
	if errors.As(err, new(aclError)) || requiredACLs[code] == "" {
		return err
	}
	return aclError{err, fmt.Sprintf("%s; an ACL is missing: %s", strings.TrimSuffix(err.Error(), "."), requiredACLs[code])}
}

// checkACLs takes the result of describing a topic, and fails unless the user
// may do all of operations. A missing ACL thus fails the start, not the first record.
func checkACLs(topic string, info *TopicInfo, err error, operations []kmsg.ACLOperation) error {
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed) && !errors.As(err, new(aclError)):
		return newMissingACLError(topic, operations...) // any of them implies Describe
	case err != nil:
		return err
	}
	allowed := func(operation kmsg.ACLOperation) bool { return info.operations&(1<<operation) != 0 }
	// The topic was described, so a broker that does not allow that does not report authorized operations.
	if denied := slices.DeleteFunc(slices.Clone(operations), allowed); len(denied) > 0 && allowed(kmsg.ACLOperationDescribe) {
		return newMissingACLError(topic, denied...)
	}
	return nil
}

func newMissingACLError(topic string, operations ...kmsg.ACLOperation) error {
	var names []string
	for _, operation := range operations {
		name := operation.String()
		names = append(names, name[:1]+strings.ToLower(name[1:]))
	}
	return aclError{kerr.TopicAuthorizationFailed, fmt.Sprintf("an ACL is missing: the user needs %s on topic %s", strings.Join(names, " and "), topic)}
}
