//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A kind is one type of fault.
type kind struct {
	name string
	// weight is the kind's share of a long round. Those that are slow to recover from have less.
	weight int
	// inject returns once the cause is gone.
	inject func(context.Context, *round, fault) error
}

var kinds = []*kind{
	{"kill -9, restart", 3, killAndRestart},
	{"kill -9 with output written and its commit under way", 2, killWhileCommitting},
	{"SIGSTOP past the session timeout, SIGCONT", 2, freeze},
	{"kill -9, state directory deleted, restart", 2, deleteState},
	leave,
	join,
	{"broker killed, restarted", 1, crashBroker},
	{"connections cut", 4, cutConnections},
	{"cut between TxnOffsetCommit and its response", 4, cutResponseTo(kmsg.TxnOffsetCommit)},
	{"cut between EndTxn and its response", 4, cutResponseTo(kmsg.EndTxn)},
}

// These two need equal weights, since a plan alternates them.
var (
	leave = &kind{"instance leaves (SIGTERM)", 2, func(ctx context.Context, r *round, f fault) error {
		return r.instances[f.target].stop(ctx, r.recoveryTimeout)
	}}
	join = &kind{"instance joins", 2, func(_ context.Context, r *round, f fault) error {
		return r.instances[f.target].start()
	}}
)

func killAndRestart(_ context.Context, r *round, f fault) error {
	r.instances[f.target].kill()
	return r.instances[f.target].start()
}

// killWhileCommitting kills where at-least-once is sure to repeat itself: the
// output is with the brokers, and the request that would commit it never arrives.
func killWhileCommitting(ctx context.Context, r *round, f fault) error {
	key := r.commitRequest([]kmsg.Key{kmsg.TxnOffsetCommit, kmsg.EndTxn}[f.random.IntN(2)])
	// A proxy cannot tell the instances apart, so all of them are held up.
	held := r.network.setInterceptor(holdRequest, len(r.listPipelines())*r.countRunning(), func(request []byte) bool { return getRequestKey(request) == key })
	select {
	case <-held.full:
	case <-time.After(r.sessionTimeout / 2): // one has no partitions yet
	case <-ctx.Done():
	}
	r.instances[f.target].kill()
	held.remove()
	return r.instances[f.target].start()
}

func freeze(ctx context.Context, r *round, f fault) error {
	target := r.instances[f.target]
	if err := target.signal(syscall.SIGSTOP); err != nil {
		return err
	}
	if err := r.waitForMembers(ctx, r.countRunning()-1); err != nil {
		return err
	}
	// It wakes before, while or after the others take over its partitions.
	if err := pause(ctx, f.within(r.sessionTimeout)); err != nil {
		return err
	}
	return target.signal(syscall.SIGCONT)
}

func deleteState(_ context.Context, r *round, f fault) error {
	target := r.instances[f.target]
	target.kill()
	if err := os.RemoveAll(target.stateDir); err != nil {
		return err
	}
	return target.start()
}

// crashBroker needs the pipelines to go on without the broker. It does not wait
// for the restart, so the next faults occur while that rejoins and takes back its partitions.
func crashBroker(ctx context.Context, r *round, f fault) error {
	if err := r.waitUntil(ctx, r.kafka.checkInSync); err != nil {
		return err
	}
	node := 1 + f.random.IntN(nodeCount)
	r.log.Info("killing a broker", "node", node)
	if err := r.kafka.crash(ctx, node); err != nil {
		return err
	}
	if err := r.waitUntilCaughtUp(ctx); err != nil {
		return fmt.Errorf("with node %d down: %w", node, err)
	}
	return r.kafka.restart(ctx, node)
}

// cutConnections cuts those to one broker or to all, and new ones for a moment.
func cutConnections(ctx context.Context, r *round, f fault) error {
	proxies := r.network.proxies
	if i := f.random.IntN(2 * nodeCount); i < nodeCount {
		proxies = proxies[i : i+1]
	}
	cut := 0
	for _, p := range proxies {
		cut += p.cut()
		defer p.reconnect()
	}
	if cut == 0 { // that broker is restarting
		for _, p := range r.network.proxies {
			p.cut()
			defer p.reconnect()
		}
	}
	return pause(ctx, f.within(500*time.Millisecond))
}

// cutResponseTo lets a broker act on a pipeline's request, and keeps the outcome
// from the client. It does so up to three times in a row, to hit retries too.
func cutResponseTo(key kmsg.Key) func(context.Context, *round, fault) error {
	return func(ctx context.Context, r *round, f fault) error {
		key := r.commitRequest(key)
		// The pipeline's name is in that of its group and its transactions.
		name := []byte(r.listPipelines()[f.random.IntN(len(r.listPipelines()))].name)
		t := r.network.setInterceptor(dropResponse, 1+f.random.IntN(3), func(request []byte) bool {
			return getRequestKey(request) == key && bytes.Contains(request, name)
		})
		defer t.remove()
		return r.waitUntil(ctx, func(context.Context) error {
			select {
			case <-t.full:
				return nil
			default:
				return errors.New("no response to " + key.Name() + " came by")
			}
		})
	}
}

// commitRequest returns what takes the place of a transaction's request under the round's guarantee.
func (r *round) commitRequest(transactional kmsg.Key) kmsg.Key {
	if r.guarantee == atLeastOnce {
		return kmsg.OffsetCommit
	}
	return transactional
}
