package thrift_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

func TestThriftGeneratedClients(t *testing.T) {
	t.Parallel()
	generated := generateThrift(t, filepath.Join(thriftTestdata, "shop.thrift"))
	for _, language := range thriftLanguages {
		for _, dialect := range []string{"binary buffered", "binary framed", "compact buffered", "compact framed"} {
			t.Run(language+" "+dialect, func(t *testing.T) {
				server := startThrift(t, filepath.Join(thriftTestdata, "shop.yaml"), t.TempDir())
				lines := generated.run(t, "shop_client", language, strings.Fields(server.port+" "+dialect)...)
				placed, cancelled := lines[0], lines[len(lines)-1]
				testutil.ExpectText(t, strings.Join(lines[1:len(lines)-1], "\n"), `1 Store has no method "secret"
6 count: cannot make the reply: it is nil, and the method returns i32`)

				server.waitForLines(5)
				server.stop()
				jobs := strings.NewReplacer(placed, "PLACED", cancelled, "CANCELLED").Replace(server.output())
				testutil.ExpectText(t, testutil.SortLines(regexp.MustCompile(`"job":"[0-9a-f]+",`).ReplaceAllString(jobs, "")), testutil.SortLines(
					`{"job":"PLACED","method":"place","arguments":{"order":{"id":9007199254740993,"note":"né \"x\"","photo":"AP8=",`+
						`"size":"LARGE","weights":[0.5,"Infinity"],"shelves":[-4],"gifts":{"7":"tea"},"payment":{"card":-1},"priority":3,"paid":true}}}
{"method":"hint","arguments":{"text":"one way"}}
{"method":"clear","arguments":{}}
{"method":"ping","arguments":{}}
{"job":"CANCELLED","method":"cancel","arguments":{"id":5}}
`))
			})
		}
	}
}
