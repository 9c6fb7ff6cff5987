package main

import (
	"context"
	"fmt"

	"github.com/pipectl/pipectl/plugins"
)

// newWrapper wraps each value with its topic, and counts acknowledgements.
func newWrapper() plugins.Interceptor {
	var acknowledged, failed int
	return plugins.Interceptor{
		Record: func(_ context.Context, r *plugins.Record) ([]*plugins.Record, error) {
			if r.Value == nil { // a tombstone must stay one
				return []*plugins.Record{r}, nil
			}
			err := r.SetJSON(map[string]string{"topic": r.Target, "value": string(r.Value)})
			return []*plugins.Record{r}, err
		},
		Outcome: func(_ context.Context, o plugins.Outcome) error {
			if o.Err == nil {
				acknowledged++
			} else {
				failed++
			}
			return nil
		},
		Close: func(context.Context) error {
			fmt.Printf("%d acknowledged, %d failed\n", acknowledged, failed)
			return nil
		},
	}
}
