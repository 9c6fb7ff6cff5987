// This program is the plugin of events.yaml. It turns a signup into a welcome mail.
package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/pipectl/pipectl/plugins"
)

type event struct {
	Type   string            `json:"type"`
	Values map[string]string `json:"values"`
}

func main() {
	plugins.Serve(plugins.Plugin{Handlers: map[string]plugins.Handler{"signup": signup}})
}

func signup(_ context.Context, r *plugins.Record) ([]*plugins.Record, error) {
	var in event
	if err := json.Unmarshal(r.Value, &in); err != nil {
		return nil, err
	}
	name, email := in.Values["name"], in.Values["email"]
	if name == "" || email == "" {
		return nil, errors.New("a signup needs a name and an email")
	}
	welcome := event{"mail", map[string]string{"to": email, "subject": "Welcome, " + name, "text": "Your account is ready."}}
	return []*plugins.Record{r}, r.SetJSON(welcome)
}
