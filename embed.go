// Package pipectl holds the source of the plugin SDKs. They are not published,
// so "pipectl new plugin" gives each plugin a copy. To write a plugin, import
// package plugins.
package pipectl

import "embed"

// SDKs holds the files under their paths in the repository.
//
//go:embed plugins/*.go plugins/protocol/*.go plugins/protocol/*.proto
//go:embed plugins/python/pyproject.toml plugins/python/src/pipectl/py.typed plugins/python/src/pipectl/*.py
//go:embed plugins/python/src/pipectl/_generated/*.py plugins/python/src/pipectl/_generated/*.pyi
var SDKs embed.FS

// GoMod and GoSum pin the modules that the Go SDK was tested with.
var (
	//go:embed go.mod
	GoMod string
	//go:embed go.sum
	GoSum string
)
