package client_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/runner/testutil"
)

const (
	// testPassword is that of the user "plain", whom .ci/kafka knows.
	testPassword = "test-only-password"
	// The ports that .ci/kafka secures, counted from the plaintext one.
	tlsPort, saslPort = 3, 4
)

// A securedFixture has its topics on a node of .ci/kafka. Its own client may do anything.
type securedFixture struct {
	*testutil.Kafka
	port int
	// keyDirectory is the directory with the node's certificates.
	keyDirectory string
}

var findKeys = sync.OnceValues(func() (string, error) {
	_, port, err := net.SplitHostPort(os.Getenv("PIPECTL_TEST_BROKERS"))
	if err != nil {
		return "", err
	}
	script := exec.Command(filepath.FromSlash("../../../../.ci/kafka"), "keys") //nolint:noctx // It prints a path, for all tests.
	script.Env = append(os.Environ(), "KAFKA_PORT="+port)
	out, err := script.Output()
	if err != nil {
		return "", err
	}
	keys := strings.TrimSpace(string(out))
	_, err = os.Stat(keys)
	return keys, err
})

func newSecuredFixture(t *testing.T) *securedFixture {
	t.Helper()
	keys, err := findKeys()
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("needs PIPECTL_TEST_BROKERS=$(.ci/kafka start)")
	}
	testutil.RequireNoError(t, err)
	k := &securedFixture{Kafka: testutil.NewKafka(t, 1), keyDirectory: keys}
	_, port, _ := net.SplitHostPort(k.Brokers)
	k.port, err = strconv.Atoi(port)
	testutil.RequireNoError(t, err)
	return k
}

// formatSection returns the keys of a kafka section for a secured port. KEYS in more stands for the directory.
func (k *securedFixture) formatSection(port int, more string) string {
	return fmt.Sprintf("brokers: '127.0.0.1:%d', %s", k.port+port, strings.ReplaceAll(more, "KEYS", k.keyDirectory))
}

func (k *securedFixture) withSASL(sasl string) string {
	return k.formatSection(saslPort, "tls: {ca: KEYS/ca.pem}, sasl: {"+sasl+"}")
}

// asUser logs in as the fixture's own SCRAM user.
func (k *securedFixture) asUser() string {
	k.setPassword(kadm.ScramSha512, testPassword)
	return k.withSASL("mechanism: SCRAM-SHA-512, username: " + k.Group + ", password: " + testPassword)
}

func (k *securedFixture) setPassword(mechanism kadm.ScramMechanism, password string) {
	k.Helper()
	altered, err := k.Admin.AlterUserSCRAMs(k.Context(), nil, []kadm.UpsertSCRAM{{User: k.Group, Mechanism: mechanism, Iterations: 4096, Password: password}})
	testutil.RequireNoError(k.T, err)
	testutil.RequireNoError(k.T, altered.Error())
	testutil.WaitUntil(k.T, "the user exists", func() bool {
		users, err := k.Admin.DescribeUserSCRAMs(k.Context(), k.Group)
		return err == nil && len(users[k.Group].CredInfos) > 0
	})
}

// grantACLs takes ACLs such as "Read topic IN". NAME is the fixture's, and a final * makes a prefix.
func (k *securedFixture) grantACLs(user string, acls ...string) {
	k.Helper()
	for _, acl := range acls {
		words := strings.Fields(strings.NewReplacer("IN", k.InputTopic, "OUT", k.OutputTopic, "DEAD", k.DeadLetterTopic, "NAME", k.Group).Replace(acl))
		operation, err := kmsg.ParseACLOperation(words[0])
		testutil.RequireNoError(k.T, err)
		name, prefixed := strings.CutSuffix(words[2], "*")
		b := kadm.NewACLs().Allow("User:" + user).AllowHosts("*").Operations(operation).ResourcePatternType(kadm.ACLPatternLiteral)
		if prefixed {
			b.ResourcePatternType(kadm.ACLPatternPrefixed)
		}
		map[string]func(...string) *kadm.ACLBuilder{"topic": b.Topics, "group": b.Groups, "transactional-id": b.TransactionalIDs}[words[1]](name)
		created, err := k.Admin.CreateACLs(k.Context(), b)
		testutil.RequireNoError(k.T, err)
		testutil.RequireNoError(k.T, created[0].Err)
		testutil.WaitUntil(k.T, "the ACL has propagated", func() bool {
			described, err := k.Admin.DescribeACLs(k.Context(), b)
			return err == nil && len(described[0].Described) > 0
		})
	}
}
