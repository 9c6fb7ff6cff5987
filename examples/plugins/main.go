// This program is the plugin of the pipelines beside it. docs/plugins.md is their guide.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/pipectl/pipectl/plugins"
)

var config = struct {
	Greeting string `json:"greeting"`
}{Greeting: "hello"}

func main() {
	plugins.Serve(plugins.Plugin{
		Config:       &config,
		Handlers:     map[string]plugins.Handler{"produce": produce, "consume": consume},
		Interceptors: map[string]plugins.Interceptor{"wrap": newWrapper()},
	})
}

func produce(_ context.Context, r *plugins.Record) ([]*plugins.Record, error) {
	r.SetText(config.Greeting + " " + string(r.Value))
	return []*plugins.Record{r}, nil
}

func consume(_ context.Context, r *plugins.Record) ([]*plugins.Record, error) {
	if len(r.Value) == 0 {
		return nil, errors.New("the value is empty")
	}
	fmt.Printf("offset %d: %s\n", r.Offset, r.Value)
	return nil, nil
}
