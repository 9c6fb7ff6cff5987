package graph

import (
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

const longestLabel = 48

// detail sums a configuration up. It goes by a list of keys that are safe to
// show, so that a new component's secret is left out unasked.
func detail(place pipelines.ComponentInfo) string {
	switch config := place.Written; {
	case config == nil:
		return ""
	case config.Has("listen") && config.Has("path"):
		return shorten(config.Get("path").Written()) // a webhook's path may be its secret
	case place.Kind == "map" && config.Kind == schema.Mapping, place.Kind == "set":
		var names []string // which are the user's own, whatever they spell
		for _, field := range config.Fields {
			names = append(names, field.Key.Written())
		}
		return shorten(strings.Join(names, ", "))
	case config.Kind == schema.Scalar:
		return shorten(config.Written())
	case config.Has("by") && config.Get("by").Kind == schema.Scalar:
		return shorten("by " + config.Get("by").Written())
	default:
		return shorten(strings.Join(texts(config, "topic", "topics", "path", "paths", "table", "service", "handler", "into"), ", "))
	}
}

// texts returns the scalars under those keys, be they alone or in a list.
func texts(config *schema.Node, keys ...string) (found []string) {
	for _, key := range keys {
		if !config.Has(key) {
			continue
		}
		value := config.Get(key)
		for _, item := range append([]*schema.Node{value}, value.Items...) {
			if item.Kind == schema.Scalar {
				found = append(found, item.Text)
			}
		}
	}
	return found
}

// shorten makes text one short line.
func shorten(text string) string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > longestLabel {
		return string(line[:longestLabel-1]) + "…"
	}
	return string(line)
}
