package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/file"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

const (
	produceBatch   = 1024
	produceBuffer  = 2 * pipelines.MaxRecordSize
	produceTimeout = 30 * time.Second
)

type produceFlags struct {
	topicFlags
	create bool
}

func newProduceCommand() *cobra.Command {
	var f produceFlags
	cmd := &cobra.Command{
		Use:   "produce TOPIC",
		Short: "Send the lines of the standard input to a topic",
		Long: `Send each line of the standard input to a topic. The status is 0 only when the
input has ended and the brokers have acknowledged every line.`,
		Example: "  echo 'ann:4' | pipectl produce numbers --create --key-separator :",
		Args:    needsTopic,
		RunE:    f.run,
	}
	f.declareFlags(cmd, "what comes before the first `TEXT` in a line is its key")
	cmd.Flags().BoolVar(&f.create, "create", false, "create the topic if it is missing")
	return cmd
}

func (f *produceFlags) run(cmd *cobra.Command, args []string) error {
	reading, work, release := watchSignals(cmd.Context())
	defer release()
	kafkaClient, err := f.connect(reading, cmd,
		kgo.DefaultProduceTopic(args[0]),
		kgo.MaxBufferedBytes(produceBuffer),
		kgo.RecordDeliveryTimeout(produceTimeout),
		// Without this, a line whose broker has gone would be retried forever.
		kgo.AllowIdempotentProduceCancellation(),
	)
	if err != nil {
		return err
	}
	defer kafkaClient.Close()
	err = client.EnsureTopic(reading, kafkaClient, args[0], f.create, kmsg.ACLOperationWrite)
	if errors.Is(err, client.ErrNoTopic) {
		return fmt.Errorf("%w; --create creates it", err)
	}
	if err != nil {
		return err
	}

	lines := file.ReadLines(cmd.InOrStdin())
	defer lines.Close()
	reading, stop := context.WithCancel(reading)
	defer stop()
	p := &producer{kafkaClient: kafkaClient, separator: f.getSeparator(), stopReading: stop}
	readErr := p.send(reading, work, lines)
	if kafkaClient.Flush(work) != nil {
		return errors.New("stopped before every line was acknowledged")
	}
	return cmp.Or(p.firstError, readErr)
}

type producer struct {
	kafkaClient *kgo.Client
	separator   []byte
	stopReading context.CancelFunc
	// firstError is the first failure. The client's promises, which run one at a
	// time, own it until a Flush has returned.
	firstError error
}

// send blocks while the client's buffer is full.
func (p *producer) send(reading, work context.Context, lines pipelines.Reader) error {
	for reading.Err() == nil {
		batch := pipelines.Batch{Limit: produceBatch}
		err := lines.Read(reading, &batch)
		for i := range batch.Records {
			p.sendLine(work, batch.Records[i].Value.Data, batch.Records[i].Offset)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return errors.New("stopped before the end of the input")
}

func (p *producer) sendLine(ctx context.Context, line []byte, number int64) {
	r := &kgo.Record{Value: line}
	if key, value, found := bytes.Cut(line, p.separator); found && len(p.separator) > 0 {
		r.Key, r.Value = key, value
	}
	p.kafkaClient.Produce(ctx, r, func(_ *kgo.Record, err error) {
		if err != nil && p.firstError == nil {
			p.firstError = fmt.Errorf("line %d was not acknowledged: %w", number, err)
			p.stopReading()
		}
	})
}
