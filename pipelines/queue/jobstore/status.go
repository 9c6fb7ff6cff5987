package jobstore

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// State is a job's stage in its lifecycle.
type State string

// The states of a job.
const (
	Queued State = "queued"
	// Running jobs have been taken by the pipeline, and may be waiting inside it.
	Running State = "running"
	Done    State = "done"
	Failed  State = "failed"
)

// A Status is what is reported of a job, in the JSON that users see.
type Status struct {
	ID       string    `json:"id"`
	State    State     `json:"state"`
	Method   string    `json:"method,omitempty"`
	Accepted time.Time `json:"accepted"`
	Finished time.Time `json:"finished,omitzero"`
	// Expires is zero for a job that is unfinished, or kept for another try.
	Expires time.Time       `json:"expires,omitzero"`
	Result  json.RawMessage `json:"result,omitempty"`
	// ResultOmitted is set for a result that is too large, or that JSON cannot hold.
	ResultOmitted bool   `json:"result_omitted,omitempty"`
	Error         string `json:"error,omitempty"`
}

// These bound what each finished job costs while it is kept.
const (
	maxResultSize = 64 << 10
	maxErrorSize  = 4 << 10
)

// Retriable reports whether the job has failed, and its request is still there.
func (s *Status) Retriable() bool { return s.State == Failed && s.Expires.IsZero() }

// IsFinished reports whether the job is done or failed.
func (s *Status) IsFinished() bool { return s.State == Done || s.State == Failed }

// Finish records the job's outcome. The status expires after keep, unless the job can be retried.
func (s *Status) Finish(settlement pipelines.Settlement, now time.Time, keep time.Duration) {
	s.State, s.Finished = Done, fromMillis(now.UnixMilli())
	if settlement.Err == nil || settlement.DeadLettered {
		s.Expires = fromMillis(now.Add(keep).UnixMilli())
	}
	if settlement.Err != nil {
		message := settlement.Err.Error()
		s.State, s.Error = Failed, strings.ToValidUTF8(message[:min(len(message), maxErrorSize)], "")
	} else if !settlement.Result.IsNil() {
		if len(settlement.Result.Data) <= maxResultSize {
			s.Result = ToJSON(settlement.Result)
		}
		s.ResultOmitted = s.Result == nil
	}
}

// ToJSON returns nil for a value that JSON cannot hold.
func ToJSON(v record.Value) json.RawMessage {
	plain, err := v.Plain(new(record.Arena))
	if err != nil || plain.IsNil() {
		return nil
	}
	encoded, err := expression.AppendJSON(nil, plain)
	if err != nil {
		return nil
	}
	return encoded
}

// fromMillis and toMillis store the zero time as 0.
func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

func toMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}
