package expression

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// checkProperty runs the same cases every time, unless -rapid.seed or
// -rapid.checks asks for others.
func checkProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if !given[name] {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}

// A generator draws from few names and values, so that they often meet.
type generator struct{ t *rapid.T }

// below is even, where rapid favours small numbers.
func (g generator) below(n int) int {
	return int(rapid.Uint64().Draw(g.t, "choice") * 0x9e3779b97f4a7c15 >> 33 % uint64(n))
}

func (g generator) chance(oneIn int) bool { return g.below(oneIn) == oneIn-1 }

func (g generator) oneOf(choices ...string) string { return choices[g.below(len(choices))] }

func (g generator) several(item func() string) string {
	items := make([]string, g.below(4))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ",")
}

func (g generator) json(depth int) string {
	child := func() string { return g.json(depth - 1) }
	space := g.oneOf("", "", "", " ", "\n\t")
	switch kind := g.below(5); {
	case depth > 0 && kind >= 3:
		return space + "{" + g.several(func() string { return g.oneOf(`"a"`, `"b"`, `"\u0061"`, `"c d"`) + space + ":" + child() }) + "}"
	case depth > 0 && kind == 2:
		return "[" + g.several(child) + space + "]"
	default:
		return space + g.oneOf(g.number(), g.text(), g.oneOf("true", "false", "null")) + space
	}
}

func (g generator) number() string {
	return g.oneOf("0", "1", "2", "-3", "-0", "1.10", "2.0", "-0.5", "1e2", "1E-7", "1e300", "1e999", "9007199254740993", "9007199254740992.0",
		"9223372036854775807", "-9223372036854775808", "9223372036854775808", "123456789012345678901234567890")
}

func (g generator) text() string {
	return g.oneOf(`""`, `"a"`, `"ab"`, `"\u0061"`, `" A b "`, `"12"`, `"1.5"`, `"Éßıǆ"`, `"q\"\\\/\n"`, `"\ud83d\ude00\u2003x"`, `"null"`)
}

func (g generator) typedText() string {
	return g.oneOf(`§b"AP8="`, `§b"/w=="`, `§t"2023-11-14T22:13:20.123Z"`, `§t"2023-11-14T22:13:20Z"`, `§t"0001-01-01T00:00:00Z"`, `§d"1.500s"`, `§d"1m0s"`,
		`§f"NaN"`, `§f"-Infinity"`, `§n"2"`, `§n"9.50"`, `"2023-11-14 23:13:20+01:00"`, `"a"`)
}

func (g generator) step() string { return g.oneOf(".a", ".a", ".b", `["c d"]`, "[0]", "[1]") }

func (g generator) steps() string {
	return g.oneOf("", g.step(), g.step(), "?.a", g.step()+g.step(), g.step()+g.step()+g.step())
}

// forms contains the productions of a grammar, in which ‹x› stands for any of forms["x"].
// The first two of each end the recursion.
type forms map[string][]string

func (g generator) expand(grammar forms, symbol string, depth int) string {
	choices := grammar[symbol]
	if depth <= 0 {
		choices = choices[:2]
	}
	text := g.oneOf(choices...)
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "‹")
		if out.WriteString(before); !found {
			return out.String()
		}
		symbol, text, _ = strings.Cut(after, "›")
		if symbol == "path" {
			fmt.Fprint(&out, "value", g.steps())
		} else {
			fmt.Fprint(&out, "(", g.expand(grammar, symbol, depth-1), ")")
		}
	}
}
