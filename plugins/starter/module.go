package starter

import (
	"slices"
	"strings"

	"github.com/pipectl/pipectl"
)

const sdkModule = "github.com/pipectl/pipectl"

// sdkRequirements lists the modules that a plugin links, and a test compares it with the
// SDK's imports. Their versions are pipectl's own, so they cannot fall behind.
var sdkRequirements = []string{
	"github.com/fatih/color",
	"github.com/golang/protobuf",
	"github.com/hashicorp/go-hclog",
	"github.com/hashicorp/go-plugin",
	"github.com/hashicorp/yamux",
	"github.com/mattn/go-colorable",
	"github.com/mattn/go-isatty",
	"github.com/oklog/run",
	"golang.org/x/net",
	"golang.org/x/sys",
	"golang.org/x/text",
	"google.golang.org/genproto/googleapis/rpc",
	"google.golang.org/grpc",
	"google.golang.org/protobuf",
}

const useSDK = `
// The SDK is not published, so its source is in this directory.
replace ` + sdkModule + ` => ./sdk

require ` + sdkModule + ` v0.0.0
`

// addGoSDK makes sdk/ a module with this module's path, for the replace directive in the starter's go.mod.
func addGoSDK(files tree) error {
	files["go.mod"] = goMod("example.com/plugin", useSDK)
	files["go.sum"] = []byte(pipectl.GoSum) // more than it needs, until its first go mod tidy
	files["sdk/go.mod"] = goMod(sdkModule, "")
	return files.add(pipectl.SDKs, "plugins", "sdk/plugins", func(name string) bool {
		return strings.HasPrefix(name, "python/") || strings.HasSuffix(name, "_test.go")
	})
}

// goMod returns a module that has pipectl's version of Go, and of each of sdkNeeds.
func goMod(name, directives string) []byte {
	var goLine, required string
	for line := range strings.Lines(pipectl.GoMod) {
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[0] == "go":
			goLine = "go " + words[1] + "\n"
		case slices.Contains(sdkRequirements, words[0]):
			required += "\t" + words[0] + " " + words[1] + " // indirect\n"
		}
	}
	required = strings.Join(slices.Sorted(strings.Lines(required)), "")
	return []byte("module " + name + "\n\n" + goLine + directives + "\nrequire (\n" + required + ")\n")
}
