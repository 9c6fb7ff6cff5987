package main

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// watchSignals returns two contexts. The first SIGINT or SIGTERM ends reading,
// and the second ends work. A third kills the process, in case it is stuck in
// a system call. Release waits for the watcher to end.
func watchSignals(parent context.Context) (reading, work context.Context, release func()) {
	work, abandon := context.WithCancel(parent)
	reading, stop := context.WithCancel(work)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)

	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer signal.Stop(signals)
		for _, cancel := range []func(){stop, abandon} {
			select {
			case <-signals:
				cancel()
			case <-work.Done():
			}
		}
	})
	return reading, work, func() {
		abandon()
		watcher.Wait()
	}
}

// ignoreSIGPIPE makes a closed standard output an error of the write, so
// that the run can still clean up. Child processes would inherit signal.Ignore.
func ignoreSIGPIPE() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}
