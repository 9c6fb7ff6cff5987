package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

// topicFlags are what produce and consume have in common.
type topicFlags struct {
	brokers, file, pipeline string
	keySeparator            string
}

func (f *topicFlags) declareFlags(cmd *cobra.Command, separatorUsage string) {
	cmd.Flags().StringVar(&f.brokers, "brokers", "", "`HOST:PORT` of the brokers, with commas (default $KAFKA_BROKERS, else "+defaultBroker+")")
	cmd.Flags().StringVar(&f.file, "cluster-of", "", "connect as the kafka section of a pipeline's `FILE` says, with its TLS and SASL")
	cmd.Flags().StringVar(&f.pipeline, "pipeline", "", "the pipeline's `NAME`, if that file has several")
	cmd.Flags().StringVar(&f.keySeparator, "key-separator", "", separatorUsage+`; \t is a tab`)
}

func (f *topicFlags) getSeparator() []byte {
	return []byte(strings.ReplaceAll(f.keySeparator, `\t`, "\t"))
}

func (f *topicFlags) getConnection() (*client.Connection, error) {
	switch {
	case f.file == "" && f.pipeline != "":
		return nil, badInputError{errors.New("--pipeline needs --cluster-of")}
	case f.file == "":
		return &client.Connection{Brokers: client.SplitBrokers(cmp.Or(f.brokers, os.Getenv("KAFKA_BROKERS"), defaultBroker))}, nil
	case f.brokers != "":
		return nil, badInputError{errors.New("give --brokers or --cluster-of, not both")}
	}
	p, err := pickPipeline(f.file, f.pipeline, "a kafka section", func(p *pipelines.Pipeline) bool { return kafka.ConnectionOf(p) != nil })
	if err != nil {
		return nil, err
	}
	return kafka.ConnectionOf(p), nil
}

// connect returns a client that warns of outages on the standard error.
func (f *topicFlags) connect(ctx context.Context, cmd *cobra.Command, opts ...kgo.Opt) (*kgo.Client, error) {
	connection, err := f.getConnection()
	switch {
	case err != nil:
		return nil, err
	case len(connection.Brokers) == 0:
		return nil, badInputError{errors.New("the list of brokers is empty")}
	case slices.Contains(connection.Brokers, "embedded"):
		return nil, badInputError{errors.New(`the embedded broker exists only inside one "pipectl run"; start "pipectl broker" and give its address`)}
	}
	dialer, err := connection.NewDialer(logOf(cmd))
	if err != nil {
		return nil, err
	}
	return dialer.Connect(ctx, opts...)
}
