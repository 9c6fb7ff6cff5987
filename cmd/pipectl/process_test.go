package main

import (
	"strings"
	"syscall"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

func TestSignalEndsRunCleanly(t *testing.T) {
	p := testutil.StartPipeline(t, "sources: [stdin: {}]\nsinks: [stdout: {}]\ncommit_interval: 10m")
	p.WriteLine(t, "1")
	p.ExpectLine(t, "1")
	p.SendSignal(t, syscall.SIGTERM)
	p.ExpectExit(t, statusOK, "")
}

func TestSecondSignalAbortsDrain(t *testing.T) {
	// The one line is longer than a pipe holds, so the drain waits for this test to read it.
	p := testutil.StartPipeline(t, "sources: [stdin: {format: text}]\nsinks: [stdout: {}]")
	p.WriteLine(t, strings.Repeat("x", 4<<20))
	_, err := p.Output.ReadByte()
	testutil.RequireNoError(t, err)
	p.SendSignal(t, syscall.SIGTERM)
	p.SendSignal(t, syscall.SIGINT)
	p.ExpectExit(t, statusFailed, "cut short")
}

func TestClosedOutputEndsRunQuietly(t *testing.T) {
	p := testutil.StartPipeline(t, "sources: [generate: {value: index}]\nsinks: [stdout: {}]")
	p.ExpectLine(t, "0")
	testutil.RequireNoError(t, p.CloseOutput())
	p.ExpectExit(t, statusOK, "")
}

func TestConsumeFollowsProduce(t *testing.T) {
	broker := testutil.Start(t, "broker", "--listen", "127.0.0.1:0")
	address, err := broker.Output.ReadString('\n')
	testutil.RequireNoError(t, err)
	brokers := "--brokers=" + strings.TrimSpace(address)

	create := testutil.Start(t, "produce", "t", "--create", brokers)
	testutil.RequireNoError(t, create.Input.Close())
	create.ExpectExit(t, statusOK, "")

	produce, consume := testutil.Start(t, "produce", "t", brokers), testutil.Start(t, "consume", "t", brokers)
	for _, line := range []string{"a", "b"} {
		produce.WriteLine(t, line)
		consume.ExpectLine(t, line)
	}
	produce.WriteLine(t, strings.Repeat("x", 2<<20))
	produce.ExpectExit(t, statusFailed, "line 3 was not acknowledged")
	for _, p := range []*testutil.Process{consume, broker} {
		p.SendSignal(t, syscall.SIGINT)
		p.ExpectExit(t, statusOK, "")
	}
}
