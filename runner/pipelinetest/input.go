package pipelinetest

import (
	"cmp"
	"strconv"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// firstTimestamp is fixed, so that a test has the same result every day.
var firstTimestamp = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// An input is one record of a test.
type input struct {
	source *pipelines.Node
	record record.Record
	// skipped is set for a tombstone that the real source would not pass on.
	skipped bool
	// isText is set when the source does not parse values.
	isText bool
}

// buildInputs makes the records that the real sources would.
func buildInputs(p *pipelines.Pipeline, test *config.Test) (inputs []input) {
	timestamp := firstTimestamp.UnixMilli()
	positions := map[record.SourcePartition]*record.Position{}
	for i, in := range test.Input {
		if in.Timestamp != nil {
			timestamp = int64(*in.Timestamp)
		}
		source := config.FindSource(p, cmp.Or(in.Source, test.Source, p.Sources[0].ID))
		partition, firstOffset := getPartition(source, in.Meta, i)
		format := getFormat(source, partition.Name)
		r := record.Record{Key: in.Key.Text(), Value: buildValue(source.Source, in, format), Timestamp: timestamp}
		if source.Kind == "generate" || !isText(cmp.Or(getSetting(source, "key_format"), "text")) {
			r.Key = in.Key.Value()
		}
		for _, header := range in.Headers {
			r.Headers = append(r.Headers, record.Header{Name: header.Name, Value: header.Value.Text().Data})
		}
		if positions[partition] == nil {
			positions[partition] = &record.Position{SourcePartition: new(partition), Offset: firstOffset}
		}
		r.Position = *positions[partition]
		r.SourcePartition = new(partition) // each source sets its own watermark
		positions[partition].Offset++
		inputs = append(inputs, input{source, r, r.Value.IsNil() && getSetting(source, "tombstones") == "skip", isText(format)})
	}
	return inputs
}

// buildValue makes text of all that the format could only give as text, or else a
// test could compute with what a run cannot.
func buildValue(source pipelines.Source, in config.Input, format string) record.Value {
	value := in.Value.Value()
	if in.Raw != nil {
		value = record.Value{Data: record.TextValue(*in.Raw).Data, Format: record.JSON}
	}
	switch row := in.Value.Node; {
	case isText(format):
		value.Format = record.Text
	case (format == "csv" || format == "tsv") && row != nil && row.Kind == schema.Mapping:
		var names, cells []string
		for _, field := range row.Fields {
			names, cells = append(names, field.Key.Text), append(cells, string(pipelines.Literal{Node: field.Value}.Text().Data))
		}
		value = source.(pipelines.TableSource).ConvertRow(names, cells)
	}
	return value
}

func getFormat(source *pipelines.Node, path string) string {
	if files, ok := source.Source.(pipelines.PathSource); ok {
		return files.FormatOf(path)
	}
	return getSetting(source, "format")
}

func isText(format string) bool { return format == "text" || format == "bytes" }

// getPartition also returns the offset of the partition's first record.
func getPartition(source *pipelines.Node, meta config.InputMeta, index int) (record.SourcePartition, int64) {
	job := record.SourcePartition{Kind: record.FromQueue, Name: cmp.Or(meta.JobID, "job-"+strconv.Itoa(index+1)), Method: meta.Method}
	switch source.Kind {
	case "kafka":
		return record.SourcePartition{Kind: record.FromTopic, Name: cmp.Or(meta.Topic, getSetting(source, "topics"), source.ID)}, 0
	case "file", "stdin":
		return record.SourcePartition{Kind: record.FromFile, Name: cmp.Or(meta.Path, getSetting(source, "paths"), "stdin")}, 1
	case "http":
		job.Method = cmp.Or(job.Method, "POST")
		return job, 0
	case "thrift":
		return job, 0
	default:
		return record.SourcePartition{Kind: record.FromCounter, Name: source.ID}, 0
	}
}

// getSetting returns what the source's configuration has under key, or the first item of that.
func getSetting(source *pipelines.Node, key string) string {
	if !source.Written.Has(key) {
		return ""
	}
	value := source.Written.Get(key)
	if value.Kind == schema.Sequence && len(value.Items) > 0 {
		return value.Items[0].Text
	}
	return value.Text
}
