package schema

import (
	"slices"
	"strings"
)

// synonyms has, for some of the language's words, what other tools call the
// same thing. They are spelt as by [normalizeName].
var synonyms = map[string]string{
	"sources":     "input inputs",
	"steps":       "pipeline processors transforms transformers stages then do",
	"sinks":       "output outputs destinations",
	"dead_letter": "dlq deadletterqueue onerror errors",
	"brokers":     "bootstrapservers seedbrokers addresses servers",
	"group":       "consumergroup groupid",
	"start":       "autooffsetreset offset",
	"format":      "codec encoding",
	"when":        "if condition check",
	"by":          "groupby key",
	"expect":      "output outputs expected want",
	"url":         "dsn uri",
	"separator":   "delimiter",
	"hopping":     "sliding",
	"grace":       "allowedlateness",
	"time":        "timestamp eventtime",
	"within":      "ttl",
	"replies":     "mocks",

	"filter":    "where",
	"map":       "mapping transform remap select bloblang",
	"flat_map":  "split explode unarchive",
	"remove":    "delete unset",
	"switch":    "branch route",
	"throttle":  "ratelimit",
	"aggregate": "groupby reduce count sum window",
	"lookup":    "join",
	"dedupe":    "deduplicate distinct unique",
	"stdout":    "console print",
	"discard":   "drop blackhole",
	"sql":       "postgres postgresql mysql mariadb sqlite database",
	"smtp":      "email mail",
	"http":      "httpclient httpserver webhook",

	"value": "this root payload message msg record event $",
	"text":  "string",
	"avg":   "average mean",
	"len":   "length size",
	"upper": "uppercase touppercase toupper",
	"lower": "lowercase tolowercase tolower",
}

// Synonym returns the first known word that means the same as word, or "".
func Synonym(word string, known []string) string {
	folded := normalizeName(word)
	for _, candidate := range known {
		if slices.Contains(strings.Fields(synonyms[candidate]), folded) {
			return candidate
		}
	}
	return ""
}

var separators = strings.NewReplacer("_", "", "-", "", ".", "")

func normalizeName(word string) string { return separators.Replace(strings.ToLower(word)) }
