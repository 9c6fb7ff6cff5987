package client_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipectl/pipectl/runner/testutil"
)

const countingPipeline = `
sources: [kafka: {topics: IN}]
steps: [aggregate: {by: value, value: count(), partitions: 1}]
sinks: [kafka: {topic: OUT}]`

var aclRow = regexp.MustCompile("(?m)^\\| (topic|group|transactional-id) \\| [^|]*?`([^`]+)`[^|]*\\| ([\\w, ]+) \\| ([\\w, ]*)\\|$")

// readDocumentedACLs reads the manual's table: what running needs, and what reset needs as well.
func readDocumentedACLs(t *testing.T) (run, reset []string) {
	names := strings.NewReplacer("SOURCE", "IN", "SINK", "OUT", "-ID-", "-aggregate-")
	for _, row := range aclRow.FindAllStringSubmatch(testutil.ReadText(t, filepath.Join(testutil.RepositoryRoot(t), "docs", "connections.md")), -1) {
		for column, list := range []*[]string{&run, &reset} {
			for operation := range strings.FieldsSeq(strings.ReplaceAll(row[3+column], ",", " ")) {
				*list = append(*list, operation+" "+row[1]+" "+names.Replace(row[2]))
			}
		}
	}
	return run, reset
}

func TestDocumentedACLsAreEnoughForEveryCommand(t *testing.T) {
	k := newSecuredFixture(t)
	run, reset := readDocumentedACLs(t)
	k.grantACLs(k.Group, run...)
	path := k.WritePipelineWithSection(k.asUser(), countingPipeline)
	k.ProduceValues(`"a"`, `"a"`)
	if log := k.RunOnce(path, testutil.StatusOK); strings.Contains(log, "WARN") {
		t.Fatal(log)
	}
	k.ExpectLatest(map[string]string{"a": "2"})
	starts, err := k.Admin.ListStartOffsets(t.Context(), k.GetInternalTopic("shuffle"))
	testutil.RequireNoError(t, err)
	if starts[k.GetInternalTopic("shuffle")][0].Offset == 0 {
		t.Error("the processed shuffle batches were not deleted")
	}
	state, _ := k.RunCommand(testutil.StatusOK, "", "state", path, "a", "--json")
	testutil.ExpectContains(t, state, `"value":2`)
	k.RunCommand(testutil.StatusOK, "", "reset", path, "--resume", "--yes")

	_, log := k.RunCommand(testutil.StatusFailed, "", "reset", path, "--yes")
	testutil.ExpectContains(t, log, "an ACL is missing", "Delete for `pipectl reset`")
	k.grantACLs(k.Group, reset...)
	k.RunCommand(testutil.StatusOK, "", "reset", path, "--yes")
	k.ExpectCommitted(0)
}

func TestProduceAndConsumeOnASecuredCluster(t *testing.T) {
	k := newSecuredFixture(t)
	cluster := "--cluster-of=" + k.WritePipelineWithSection(k.asUser(), testutil.ForwardingPipeline)
	_, log := k.RunCommand(testutil.StatusFailed, "a\n", "produce", k.InputTopic, cluster)
	testutil.ExpectContains(t, log, "the user needs Write on topic "+k.InputTopic)
	k.grantACLs(k.Group, "Write topic IN")
	k.RunCommand(testutil.StatusOK, "a\n", "produce", k.InputTopic, cluster)

	_, log = k.RunCommand(testutil.StatusFailed, "", "consume", k.InputTopic, cluster)
	testutil.ExpectContains(t, log, "the user needs Read on topic "+k.InputTopic)
	k.grantACLs(k.Group, "Read topic IN")
	if lines, _ := k.RunCommand(testutil.StatusOK, "", "consume", k.InputTopic, "--once", cluster); lines != "a\n" {
		t.Fatalf("consume printed %q", lines)
	}
}

func TestMissingACLIsNamed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ without, instead, expected string }{
		{"Read topic IN", "Describe topic IN", `Read on topic \S+-in`},
		{"Write topic OUT", "Read topic OUT", `Write on topic \S+-out`},
		{"Read group NAME", "Read group other", `(?s)group test-.*Read on the group`},
		{"Read group NAME", "Describe group NAME", `(?s)group test-.*Read on the group`},
		{"Write transactional-id NAME-*", "Write transactional-id other", `transactions as test-.*Write on the transactional ids`},
		{"Create topic NAME-aggregate-*", "Describe topic IN", `Create on topic \S+-shuffle`},
		{"Write topic NAME-aggregate-*", "Describe topic IN", `Write on topic \S+-shuffle`},
	} {
		t.Run(c.without, func(t *testing.T) {
			k := newSecuredFixture(t)
			run, _ := readDocumentedACLs(t)
			run[slices.Index(run, c.without)] = c.instead
			k.grantACLs(k.Group, run...)
			// No record is needed for it, and no --once.
			log := k.WaitForExit(testutil.Start(t, "run", k.WritePipelineWithSection(k.asUser(), countingPipeline)), testutil.StatusFailed)
			if !regexp.MustCompile(c.expected).MatchString(log) || !strings.Contains(log, "an ACL is missing") {
				t.Fatalf("the log does not match %s:\n%s", c.expected, log)
			}
		})
	}
}

func TestRevokedACLStopsThePipelineAndLosesNothing(t *testing.T) {
	k := newSecuredFixture(t)
	k.grantACLs(k.Group, copyACLs...)
	path := k.WritePipelineWithSection(k.asUser(), testutil.ForwardingPipeline)
	p := testutil.Start(t, "run", path)
	k.ProduceValues("1")
	k.WaitForCommitted(1)

	write := kadm.NewACLs().Allow().AllowHosts().Topics(k.OutputTopic).Operations().ResourcePatternType(kadm.ACLPatternLiteral)
	_, err := k.Admin.DeleteACLs(t.Context(), write)
	testutil.RequireNoError(t, err)
	testutil.WaitUntil(t, "the ACL is gone", func() bool {
		described, err := k.Admin.DescribeACLs(t.Context(), write)
		return err == nil && len(described[0].Described) == 0
	})
	k.ProduceValues("2")
	testutil.ExpectContains(t, k.WaitForExit(p, testutil.StatusFailed), "cannot write to topic "+k.OutputTopic, "an ACL is missing")

	k.grantACLs(k.Group, "Write topic OUT")
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "1", "2")
}

func TestOptionalACLsMayBeLeftOut(t *testing.T) {
	k := newSecuredFixture(t)
	run, _ := readDocumentedACLs(t)
	k.grantACLs(k.Group, slices.DeleteFunc(run, func(acl string) bool {
		return strings.Contains(acl, "DescribeConfigs") || strings.Contains(acl, "transactional-id")
	})...)
	k.ProduceValues(`"a"`, `"a"`)
	k.RunOnce(k.WritePipelineWithSection(k.asUser(), countingPipeline+"\nguarantee: at_least_once"), testutil.StatusOK)
	k.ExpectLatest(map[string]string{"a": "2"})
}
