// Package compatibility has only tests. They check that this build continues
// from the state, and runs the plugins, of the last release.
//
// The fixtures in testdata were recorded from that release, so the tests need
// neither its binary nor the Git history. To record them again:
//
//	mkdir /tmp/release && git archive 4fe6f82 | tar -x -C /tmp/release
//	go build -C /tmp/release ./cmd/pipectl
//	go build -C /tmp/release -o example-plugin ./examples/plugins
//	go test ./runner/compatibility -record /tmp/release
//
// Recording needs PIPECTL_TEST_BROKERS and PIPECTL_TEST_PYTHON; see .ci/run.
package compatibility
