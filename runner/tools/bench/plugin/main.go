// Plugin is the benchmark's Go plugin, written as the SDK's first example is.
// It wraps each value in an object, which is cheap, so that the
// metric shows what a plugin costs and not its handler.
package main

import (
	"context"
	"slices"

	"github.com/pipectl/pipectl/plugins"
)

func main() {
	plugins.Serve(plugins.Plugin{Handlers: map[string]plugins.Handler{"wrap": wrap}})
}

func wrap(_ context.Context, r *plugins.Record) ([]*plugins.Record, error) {
	r.Value = slices.Concat([]byte(`{"order":`), r.Value, []byte(`}`))
	return []*plugins.Record{r}, nil
}
