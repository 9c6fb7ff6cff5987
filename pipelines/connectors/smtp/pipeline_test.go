package smtp_test

import (
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

func TestPipelineSendsMail(t *testing.T) {
	t.Parallel()
	box, url := testutil.StartMailbox(t)
	testutil.StartWithLines(t, `
sinks:
  - smtp:
      url: `+url+`
      from: shop@example.com
      to: "{{ value }}@example.com"
      subject: Hello {{ value }}
      text: Welcome.
      concurrency: 1
dead_letter: {discard: {}}`, "ann", "nobody", "bob").ExpectExit(t, testutil.StatusOK, "550")
	box.ExpectSubjects(t, "Hello ann", "Hello bob")
}
