package protocol

import (
	"cmp"
	"errors"
	"fmt"
)

// NewRecords returns records that have every column, and no rows.
func NewRecords() *Records {
	return &Records{
		Keys: &Column{}, Values: &Column{}, KeyFormats: &Labels{}, ValueFormats: &Labels{},
		HeaderNames: &Column{}, HeaderValues: &Column{},
	}
}

// Len returns the number of rows.
func (r *Records) Len() int { return len(r.GetTimestamps()) }

// Append adds a row. A call of [Records.AppendHeader] follows for each of its headers.
func (r *Records) Append(key, value []byte, keyFormat, valueFormat string, timestamp int64) {
	r.Keys.Append(key)
	r.Values.Append(value)
	r.KeyFormats.Append(r.Len(), keyFormat)
	r.ValueFormats.Append(r.Len(), valueFormat)
	r.Timestamps, r.HeaderCounts = append(r.Timestamps, timestamp), append(r.HeaderCounts, 0)
}

// AppendHeader adds a header to the last row.
func (r *Records) AppendHeader(name string, value []byte) {
	r.HeaderCounts[len(r.HeaderCounts)-1]++
	r.HeaderNames.AppendString(name)
	r.HeaderValues.Append(value)
}

// HeaderCount returns the number of a row's headers.
func (r *Records) HeaderCount(row int) int {
	if len(r.HeaderCounts) == 0 {
		return 0
	}
	return int(r.HeaderCounts[row])
}

// Clear drops the rows and keeps their memory.
func (r *Records) Clear() {
	r.Keys.Clear()
	r.Values.Clear()
	r.KeyFormats.Clear()
	r.ValueFormats.Clear()
	r.HeaderNames.Clear()
	r.HeaderValues.Clear()
	r.Timestamps, r.HeaderCounts = r.Timestamps[:0], r.HeaderCounts[:0]
}

// NewPlaces returns places that have every column, and no rows.
func NewPlaces() *Places { return &Places{Topics: &Labels{}, Ids: &Column{}, Targets: &Labels{}} }

// Append adds a row.
func (p *Places) Append(topic string, partition int32, offset int64, id []byte, target string) {
	p.Topics.Append(len(p.Offsets), topic)
	p.Targets.Append(len(p.Offsets), target)
	p.Ids.Append(id)
	p.Partitions, p.Offsets = append(p.Partitions, partition), append(p.Offsets, offset)
}

// Clear drops the rows and keeps their memory.
func (p *Places) Clear() {
	p.Topics.Clear()
	p.Targets.Clear()
	p.Ids.Clear()
	p.Partitions, p.Offsets = p.Partitions[:0], p.Offsets[:0]
}

// Check validates the response to a request of sent records. If it is valid, no index
// or length in it is out of bounds.
func (r *HandleResponse) Check(sent int) error {
	if len(r.Results) == 0 || len(r.Results) > sent {
		return fmt.Errorf("%d results for %d records", len(r.Results), sent)
	}
	rows, failures := 0, 0
	for i, result := range r.Results {
		switch {
		case result < ResultRetry:
			return fmt.Errorf("results: invalid value %d", result)
		case i > 0 && r.Results[i-1] == ResultRetry && result != ResultRetry:
			return errors.New("results: more results follow a retryable failure")
		case result < 0:
			failures++
		default:
			rows += int(result)
		}
	}
	return cmp.Or(in("errors", checkCount(len(r.Errors), failures)), r.Records.check(rows))
}

func (r *Records) check(rows int) error {
	headers := 0
	for _, n := range r.GetHeaderCounts() {
		headers += int(n)
	}
	return cmp.Or(
		in("keys", r.GetKeys().check(rows)),
		in("values", r.GetValues().check(rows)),
		in("key_formats", r.GetKeyFormats().check(rows)),
		in("value_formats", r.GetValueFormats().check(rows)),
		in("timestamps", checkCount(r.Len(), rows)),
		in("header_counts", checkCount(cmp.Or(len(r.GetHeaderCounts()), rows), rows)),
		in("header_names", r.GetHeaderNames().check(headers)),
		in("header_values", r.GetHeaderValues().check(headers)),
	)
}

func in(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", field, err)
}
