package pipelinetest

import (
	"encoding/xml"
	"fmt"
	"strings"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Seconds string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
	Log     string        `xml:"system-err,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns a report in which each pipeline is a suite.
func JUnit(results []Result) ([]byte, error) {
	var report struct {
		XMLName xml.Name      `xml:"testsuites"`
		Suites  []*junitSuite `xml:"testsuite"`
	}
	suites := map[string]*junitSuite{}
	for _, r := range results {
		suite := suites[r.Pipeline]
		if suite == nil {
			suite = &junitSuite{Name: r.Pipeline}
			suites[r.Pipeline], report.Suites = suite, append(report.Suites, suite)
		}
		at := r.Test.Node.Position()
		one := junitCase{Name: r.Test.Name, Class: r.Pipeline, File: at.File, Line: at.Line, Seconds: fmt.Sprintf("%.3f", r.Took.Seconds()), Log: r.Log}
		if !r.Passed() {
			headline, _, _ := strings.Cut(r.Failures[0], "\n")
			one.Failure = &junitFailure{Message: headline, Text: strings.Join(r.Failures, "\n")}
			suite.Failures++
		}
		suite.Tests++
		suite.Cases = append(suite.Cases, one)
	}
	body, err := xml.MarshalIndent(report, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, body), err
}
