package testutil

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func RequireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Timeout is how long a test waits for a condition before it fails.
const Timeout = 90 * time.Second

// WaitUntil polls condition until it is true, and fails the test after Timeout.
func WaitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	ticks, deadline := time.Tick(10*time.Millisecond), time.After(Timeout)
	for !condition() {
		select {
		case <-ticks:
		case <-deadline:
			t.Fatalf("timed out after %s waiting until %s", Timeout, description)
		}
	}
}

func ExpectContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func ExpectText(t *testing.T, got, expected string) {
	t.Helper()
	if got != expected {
		t.Errorf("got:\n%s\nexpected:\n%s", got, expected)
	}
}

func SortLines(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }

// ReadText returns the content of path, with CRLF converted to LF.
func ReadText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	RequireNoError(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// RequireEnv returns the environment variable name, which locates a service or a tool.
// If it is unset, the test is skipped, or fails if CI is set.
func RequireEnv(t *testing.T, name string) string {
	value := os.Getenv(name)
	if value == "" && os.Getenv("CI") != "" {
		t.Fatalf("%s is not set", name)
	} else if value == "" {
		t.Skipf("needs %s; see .ci/run", name)
	}
	return value
}
