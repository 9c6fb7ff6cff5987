package pipelinetest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// mostShown bounds the failures of one list, and the differences of one record.
const mostShown = 10

// A comparison holds a list of records to those that were expected.
type comparison struct {
	noun string
	// at is the list of expected records, or the test if it has none.
	at       *schema.Node
	anyOrder bool
}

// A pair is an index of the expected records and one of those that came. Either may be none.
type pair struct{ expected, got int }

const none = -1

func (c comparison) failures(expected []config.ExpectedDeadLetter, got []record.Record) (failures []string) {
	checks := make([]check, len(expected))
	passes := len(expected) == len(got)
	for w := range expected {
		checks[w] = newCheck(&expected[w])
		passes = passes && len(checks[w](&got[w])) == 0
	}
	if passes {
		return nil // without trying every pair
	}
	fits := make([][]bool, len(expected))
	for w := range expected {
		fits[w] = make([]bool, len(got))
		for g := range got {
			fits[w][g] = len(checks[w](&got[g])) == 0
		}
	}
	misfits := misfitsInAnyOrder(fits, len(got))
	if !c.anyOrder {
		reordered := len(misfits) == 0
		if misfits = misfitsInOrder(fits, len(got)); reordered && len(misfits) > 0 {
			headline := fmt.Sprintf("%s: each %s is right, but their order is this; any_order: true accepts that", c.at.Position(), c.noun)
			return []string{indented(headline, showAll(got))}
		}
	}
	for _, p := range misfits {
		switch {
		case p.got == none:
			headline := fmt.Sprintf("%s: this %s did not come", expected[p.expected].Node.Position(), c.noun)
			failures = append(failures, indented(headline, []string{showExpected(expected[p.expected].Node)}))
		case p.expected == none:
			headline := fmt.Sprintf("%s: %s %d was not expected", c.at.Position(), c.noun, p.got+1)
			failures = append(failures, indented(headline, []string{showRecord(&got[p.got])}))
		default:
			headline := fmt.Sprintf("%s: %s %d differs", expected[p.expected].Node.Position(), c.noun, p.got+1)
			failures = append(failures, indented(headline, checks[p.expected](&got[p.got]))+"\n  in "+showRecord(&got[p.got]))
		}
	}
	return capped(failures)
}

func showExpected(written *schema.Node) string {
	var fields []string
	for _, field := range written.Fields {
		fields = append(fields, field.Key.Text+": "+string(field.Value.AppendJSON(nil)))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func showAll(records []record.Record) (lines []string) {
	for i := range records {
		lines = append(lines, showRecord(&records[i]))
	}
	return lines
}

func indented(headline string, lines []string) string {
	return headline + "\n  " + strings.Join(capped(lines), "\n  ")
}

func capped(lines []string) []string {
	if len(lines) <= mostShown {
		return lines
	}
	return append(lines[:mostShown], fmt.Sprintf("and %d more", len(lines)-mostShown))
}

// misfitsInOrder returns what is left beside the longest run of fitting pairs,
// so that one missing record does not put all later ones in the wrong.
func misfitsInOrder(fits [][]bool, got int) (misfits []pair) {
	longest := make([][]int, len(fits)+1)
	longest[len(fits)] = make([]int, got+1)
	for w := range slices.Backward(fits) {
		longest[w] = make([]int, got+1)
		for g := range slices.Backward(fits[w]) {
			if longest[w][g] = max(longest[w+1][g], longest[w][g+1]); fits[w][g] {
				longest[w][g] = longest[w+1][g+1] + 1
			}
		}
	}
	var wantLeft, gotLeft []int
	for w, g := 0, 0; w < len(fits) || g < got; {
		switch {
		case w < len(fits) && g < got && fits[w][g]:
			misfits, wantLeft, gotLeft = append(misfits, zip(wantLeft, gotLeft)...), nil, nil
			w, g = w+1, g+1
		case g == got || w < len(fits) && longest[w+1][g] >= longest[w][g+1]:
			wantLeft, w = append(wantLeft, w), w+1
		default:
			gotLeft, g = append(gotLeft, g), g+1
		}
	}
	return append(misfits, zip(wantLeft, gotLeft)...)
}

// misfitsInAnyOrder returns what a largest matching leaves. Taking the first
// fit would not do, since a loose expectation could take a strict one's record.
func misfitsInAnyOrder(fits [][]bool, got int) []pair {
	holder := slices.Repeat([]int{none}, got)
	var place func(w int, asked []bool) bool
	place = func(w int, asked []bool) bool {
		for g := range got {
			if fits[w][g] && !asked[g] {
				if asked[g] = true; holder[g] == none || place(holder[g], asked) {
					holder[g] = w
					return true
				}
			}
		}
		return false
	}
	var wantLeft, gotLeft []int
	for w := range fits {
		if !place(w, make([]bool, got)) {
			wantLeft = append(wantLeft, w)
		}
	}
	for g, w := range holder {
		if w == none {
			gotLeft = append(gotLeft, g)
		}
	}
	return zip(wantLeft, gotLeft)
}

func zip(expected, got []int) []pair {
	pairs := slices.Repeat([]pair{{none, none}}, max(len(expected), len(got)))
	for i, w := range expected {
		pairs[i].expected = w
	}
	for i, g := range got {
		pairs[i].got = g
	}
	return pairs
}
