// This program is a plugin of pipectl. Its SDK is in sdk/.
package main

import (
	"context"
	"strings"

	"github.com/pipectl/pipectl/plugins"
)

// config is filled from pipeline.yaml.
var config struct {
	Suffix string `json:"suffix"`
}

func main() {
	plugins.Serve(plugins.Plugin{Config: &config, Handlers: map[string]plugins.Handler{"upper": upper}})
}

// upper returns the records that replace r. An error would fail r, and
// plugins.Retry(err) would have it come again.
func upper(_ context.Context, r *plugins.Record) ([]*plugins.Record, error) {
	if r.Value != nil { // nil is a tombstone
		r.SetText(strings.ToUpper(string(r.Value)) + config.Suffix)
	}
	return []*plugins.Record{r}, nil
}
