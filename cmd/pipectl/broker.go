package main

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/broker"
)

// defaultBroker is where broker listens, and where produce and consume look for it.
const defaultBroker = "127.0.0.1:9092"

type brokerFlags struct {
	listen      string
	allowRemote bool
}

func newBrokerCommand() *cobra.Command {
	var f brokerFlags
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Run a Kafka-protocol broker in memory",
		Long: `Run a Kafka-protocol broker in memory, for trying things out. It prints its
address when it is ready, and runs until a signal comes. Its topics end with it.`,
		Args: needsNothing,
		RunE: f.run,
	}
	cmd.Flags().StringVar(&f.listen, "listen", defaultBroker, "listen on `HOST:PORT`; port 0 picks a free one")
	cmd.Flags().BoolVar(&f.allowRemote, "allow-remote", false, "allow an address that other machines can reach")
	return cmd
}

func (f *brokerFlags) run(cmd *cobra.Command, _ []string) error {
	if err := f.checkAddress(); err != nil {
		return badInputError{err}
	}
	running, _, release := watchSignals(cmd.Context())
	defer release()
	b, err := broker.Start(f.listen)
	if err != nil {
		return err
	}
	if err = printOut(cmd, []byte(b.Addr()+"\n")); err == nil {
		<-running.Done()
	}
	return cmp.Or(b.Close(), err)
}

func (f *brokerFlags) checkAddress() error {
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return fmt.Errorf("--listen takes a host and a port, such as %s", defaultBroker)
	}
	if ip, _ := netip.ParseAddr(host); host == "localhost" || ip.IsLoopback() || f.allowRemote {
		return nil
	}
	return fmt.Errorf("%s is not a loopback address, and the broker has no authentication; add --allow-remote to listen there anyway", f.listen)
}
