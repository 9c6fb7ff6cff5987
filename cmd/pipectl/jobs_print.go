package main

import (
	"encoding/base64"
	"slices"
	"time"

	"github.com/pipectl/pipectl/pipelines/queue"
)

// A jobOutput is a job with the queue that it is in.
type jobOutput struct {
	queue.Details
	Pipeline string `json:"pipeline"`
	Source   string `json:"source"`
}

func formatJobTable(jobs []jobOutput, withSource bool) []byte {
	rows := [][]string{{"SOURCE", "ID", "STATE", "METHOD", "ACCEPTED", "ERROR"}}
	for _, job := range jobs {
		rows = append(rows, []string{job.Pipeline + "/" + job.Source, job.ID, string(job.State), job.Method, formatJobTime(job.Accepted), job.Error})
	}
	if !withSource {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	return alignRows(rows)
}

func formatJobDetails(job jobOutput) []byte {
	rows := [][]string{
		{"id", job.ID}, {"source", job.Pipeline + "/" + job.Source}, {"state", string(job.State)}, {"method", job.Method},
		{"accepted", formatJobTime(job.Accepted)}, {"finished", formatJobTime(job.Finished)}, {"expires", formatJobTime(job.Expires)},
		{"error", job.Error}, {"result", string(job.Result)},
	}
	if job.ResultOmitted {
		rows = append(rows, []string{"result", "(not stored: too large, or not valid as JSON)"})
	}
	if request := job.Request; request != nil {
		for _, header := range request.Headers {
			rows = append(rows, []string{"header", header[0] + ": " + header[1]})
		}
		rows = append(rows, []string{"key", string(request.Key)}, []string{"value", string(request.Value)},
			[]string{"value_base64", base64.StdEncoding.EncodeToString(request.ValueBase64)})
	}
	return alignRows(slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
}

func formatJobTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}
