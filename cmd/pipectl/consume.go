package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

type consumeFlags struct {
	topicFlags
	once  bool
	count int
}

func newConsumeCommand() *cobra.Command {
	var f consumeFlags
	cmd := &cobra.Command{
		Use:   "consume TOPIC",
		Short: "Print the records of a topic",
		Long: `Print the committed records of a topic from its start, one a line, and follow
it until a signal comes. A tombstone prints as null. No offset is stored.`,
		Example: "  pipectl consume numbers --once --key-separator :",
		Args:    needsTopic,
		RunE:    f.run,
	}
	f.declareFlags(cmd, "print each key, then `TEXT`, before its value")
	cmd.Flags().BoolVar(&f.once, "once", false, "stop at the topic's current end, waiting for the transactions that are open now")
	cmd.Flags().IntVar(&f.count, "count", 0, "stop after `N` records")
	return cmd
}

func (f *consumeFlags) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("count") && f.count < 1 {
		return badInputError{errors.New("--count must be at least 1")}
	}
	ctx, _, release := watchSignals(cmd.Context())
	defer release()
	topic := args[0]
	// A partition may end with a transaction's marker, which --once has to see.
	kafkaClient, err := f.connect(ctx, cmd, kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()))
	if err != nil {
		return err
	}
	defer kafkaClient.Close()
	if err := client.EnsureTopic(ctx, kafkaClient, topic, false, kmsg.ACLOperationRead); err != nil {
		return err
	}

	c := &consumer{consumeFlags: f, separator: f.getSeparator()}
	if f.once {
		if c.ends, err = listEndOffsets(ctx, kafkaClient, topic); err != nil {
			return fmt.Errorf("cannot find the end of topic %s: %w", topic, err)
		}
	}
	kafkaClient.AddConsumeTopics(topic)
	for !c.isDone() {
		fetches := kafkaClient.PollFetches(ctx)
		if ctx.Err() != nil {
			break
		}
		if err := printOut(cmd, c.formatLines(fetches)); err != nil {
			return err
		}
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("cannot read topic %s: %w", topic, err)
		}
	}
	return nil
}

// listEndOffsets returns the offset after the last record of each partition that has any.
func listEndOffsets(ctx context.Context, kafkaClient *kgo.Client, topic string) (map[int32]int64, error) {
	admin := kadm.NewClient(kafkaClient)
	starts, startErr := admin.ListStartOffsets(ctx, topic)
	ends, endErr := admin.ListEndOffsets(ctx, topic)
	if err := cmp.Or(startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return nil, err
	}
	offsets := map[int32]int64{}
	for partition, end := range ends[topic] {
		if end.Offset > starts[topic][partition].Offset {
			offsets[partition] = end.Offset
		}
	}
	return offsets, nil
}

type consumer struct {
	*consumeFlags
	separator    []byte
	printedCount int
	// ends holds the partitions that --once has yet to finish.
	ends map[int32]int64
}

func (c *consumer) isDone() bool {
	return c.once && len(c.ends) == 0 || c.count > 0 && c.printedCount == c.count
}

func (c *consumer) formatLines(fetches kgo.Fetches) []byte {
	var lines []byte
	for r := range fetches.RecordsAll() {
		if c.isDone() {
			break
		}
		if !c.advance(r) || r.Attrs.IsControl() {
			continue
		}
		if len(c.separator) > 0 {
			lines = append(append(lines, r.Key...), c.separator...)
		}
		if r.Value == nil {
			lines = append(lines, "null"...)
		}
		lines = append(append(lines, r.Value...), '\n')
		c.printedCount++
	}
	return lines
}

// advance records that r was read, and reports whether it lies before the end.
func (c *consumer) advance(r *kgo.Record) bool {
	end := c.ends[r.Partition]
	if r.Offset+1 >= end {
		delete(c.ends, r.Partition)
	}
	return !c.once || r.Offset < end
}
