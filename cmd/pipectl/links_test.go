package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

var (
	fencedBlock  = regexp.MustCompile("(?ms)^ *(```|~~~).*?^ *(```|~~~)")
	codeSpan     = regexp.MustCompile("`[^`]*`")
	relativeLink = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func TestLinksInDocsResolve(t *testing.T) {
	for _, page := range markdownFiles(t) {
		for _, link := range relativeLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(readProse(t, page), ""), -1) {
			file, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, link[1], err)
			} else if anchor != "" && !slices.Contains(listAnchors(t, target), anchor) {
				t.Errorf("%s links to %s, which is no heading", page, link[1])
			}
		}
	}
}

func readProse(t *testing.T, page string) string {
	return fencedBlock.ReplaceAllString(testutil.ReadText(t, page), "")
}

// listAnchors names a page's headings as GitHub does.
func listAnchors(t *testing.T, page string) (anchors []string) {
	for _, found := range heading.FindAllStringSubmatch(readProse(t, page), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return anchors
}
