package expression

import (
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

const typedSample = `{"blob":§b"AP8=","high":§b"+w==","at":§t"2024-01-02T03:04:05Z","later":§t"2024-01-02T03:04:05.5Z","wait":§d"90.500s",` +
	`"low":§f"-Infinity","nan":§f"NaN","price":§n"9.50","total":§n"120.00","name":"a"}`

func TestTypedValuesWorkAsTheirText(t *testing.T) {
	checkResults(t, typedValue(typedSample), map[string]string{
		`value.at[:10]`: `'2024-01-02'`, `value.at startsWith "2024"`: `true`, `date(value.at).Year()`: `2024`, `len(fromBase64(value.blob))`: `2`,
		`value.nan == "NaN"`: `true`, `"#" + value.price`: `'#9.50'`, `value.price == "9.5"`: `false`, `upper(value.wait)`: `'90.500S'`,
		`value.at > "2024-01"`: `true`, `float(value.price) * 2`: `19`, `string(value.price) > string(value.total)`: `true`,
		`toJSON([value.blob, timestamp])`: `'["AP8=","2023-11-14T22:13:20.123Z"]'`, `string(pick(value, "at"))`: `'{"at":"2024-01-02T03:04:05Z"}'`,
		`{(value.price): value.blob}`: `{"9.50":"AP8="}`, `join([value.price, value.low], " ")`: `'9.50 -Infinity'`,
	})
}

func TestTypedValuesWorkAsTheirType(t *testing.T) {
	const cellError = "!table cell…float()…`types`"
	checkResults(t, typedValue(typedSample), map[string]string{
		`value.later > value.at`: `true`, `value.later > "2024-01-02T04:04:05+01:00"`: `true`, `value.at > timestamp`: `true`,
		`value.at == date("2024-01-02 03:04:05")`: `true`, `value.later - value.at`: `'500ms'`, `value.at + value.wait`: `'2024-01-02T03:05:35.5Z'`,
		`value.at.Hour()`: `3`, `value.wait > duration("9s")`: `true`, `value.wait.Seconds()`: `90.5`, `value.high > value.blob`: `true`,
		`value.low < -1e308`: `true`, `max(value.low, 2)`: `2`, `value.price == 9.5`: `true`, `value.price in [1, 9.5]`: `true`,
		`map([value.blob, value.at, value.low, value.price], type(#))`: `["bytes","time.Time","float","string"]`,

		`value.price > value.total`: cellError, `value.price > "100"`: cellError, `value.price > 100`: cellError, `value.price + value.total`: cellError,
		`max(value.price, value.total)`: cellError, `sort([value.price, value.total])`: cellError, `value.price * 2`: cellError,
		`value.nan > 1`: `!NaN has no order`, `value.low + 1`: `!invalid operand types: an infinity`,
	})
}

func TestTypesSurviveSteps(t *testing.T) {
	scope := NewScope()
	for text, expected := range map[string]string{
		`value.blob`: `§b'AP8='`,
		`{b: value.blob, t: timestamp, s: value.name}`: `{"b":§b"AP8=","t":§t"2023-11-14T22:13:20.123Z","s":"a"}`,
		`reverse([value.low, duration("1h")])`:         `[§d"1h0m0s",§f"-Infinity"]`,
		`pick(value, "price")`:                         `{"price":§n"9.50"}`,
		`string(value.blob)`:                           `'AP8='`,
	} {
		if got := show(bind(t, scope, text).TypedValue(recordOf(typedValue(typedSample)))); got != expected {
			t.Errorf("%s: got %s, expected %s", text, got, expected)
		}
	}
	r, blob := recordOf(jsonValue("\uFEFF"+`{"a": {"b": 1}}`)), record.Value{Data: []byte("AP8="), Format: record.Bytes.Format()}
	for _, path := range []string{"value.a.b", "value.c.d", "headers.h"} {
		if err := decodeAs[Path](t, scalar(path)).Set(scope, r, blob); err != nil {
			t.Fatal(err)
		}
	}
	const expected = `[§b"AP8=",{"d":§b"AP8="},"AP8="]`
	if got := show(bind(t, scope, `[value.a.b, value.c, headers.h]`).TypedValue(r)); got != expected {
		t.Errorf("after set: got %s, expected %s", got, expected)
	}
}

func TestKeyHasPlainBytesAndKeepsItsTypes(t *testing.T) {
	scope := NewScope()
	key, err := bind(t, scope, `{"q\"": value.name, id: value.blob, at: [value.at]}`).Key(recordOf(typedValue(typedSample)))
	if got, expected := show(key, err), `{"q\"":"a","id":"AP8=","at":["2024-01-02T03:04:05Z"]}`; got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
	if got, expected := show(key.Decoded(&scope.Arena)), `{"q\"":"a","id":§b"AP8=","at":[§t"2024-01-02T03:04:05Z"]}`; got != expected {
		t.Errorf("decoded: got %s, expected %s", got, expected)
	}
}

func TestRestoreTagsKeepsTheTypesOfUnchangedStrings(t *testing.T) {
	original := typedValue(`{"id":§b"AP8=","n":§n"1","s":"1"}`)
	got := show(RestoreTags(new(record.Arena), original, jsonValue(`{"AP8=": ["AP8=", "AP4="], "n": "1"}`)), nil)
	if expected := `{"AP8=": [§b"AP8=", "AP4="], "n": "1"}`; got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
}

func TestInputCannotPassForATag(t *testing.T) {
	forged := typedValue(`{"a":§b"AP8="}`)
	forged.Format = record.JSON
	checkResults(t, forged, map[string]string{`value.a`: "!not JSON…byte 5"})
	_, appendErr := AppendTypedJSON(nil, forged)
	removeErr := decodeAs[Path](t, scalar("value.b")).Remove(NewScope(), recordOf(forged))
	if fieldErr := EachField(forged, func(_, _ []byte) {}); appendErr == nil || removeErr == nil || fieldErr == nil {
		t.Errorf("expected three errors, got %v, %v and %v", appendErr, removeErr, fieldErr)
	}
}

func TestJSONAsProducersWriteIt(t *testing.T) {
	checkResults(t, jsonValue("\uFEFF"+`{"n":1,"cut":"a\ud83d"}`), map[string]string{
		`value.n`: `1`, `value.cut`: "'a\uFFFD'", `keys(value)`: `["n","cut"]`,
	})
	checkResults(t, jsonValue(`{"n":NaN}`), map[string]string{`value.n`: "!a bare NaN at byte 5"})
	checkResults(t, jsonValue(`{"n":-Infinity}`), map[string]string{`value.n`: "!a bare Infinity"})
	checkResults(t, record.TextValue("héllo"), map[string]string{`upper(value)[0]`: `'H'`, `lower(value)[-1]`: `'o'`, `"abc"[1] + "x"`: `'bx'`})
}

func TestEpochsAndFormats(t *testing.T) {
	checkResults(t, jsonValue(`{"s":1700000000,"ms":1700000000123,"fraction":1700000000.123456,"log":"Jan  2 03:04:05","layout":"Jan _2 15:04:05"}`), map[string]string{
		`from_epoch_s(value.s)`: `'2023-11-14T22:13:20Z'`, `from_epoch_s(value.fraction)`: `'2023-11-14T22:13:20.123456Z'`, `from_epoch_s(-1.5)`: `'1969-12-31T23:59:58.5Z'`,
		`from_epoch_us(value.ms * 1000)`: `'2023-11-14T22:13:20.123Z'`, `from_epoch_ns(value.ms * 1000000 + 1)`: `'2023-11-14T22:13:20.123000001Z'`,
		`from_epoch_days(19675)`: `'2023-11-14T00:00:00Z'`, `from_epoch_ms(5)`: `'1970-01-01T00:00:00.005Z'`, `from_epoch_s(value.ms / 1000)`: `'2023-11-14T22:13:20.123Z'`,
		`[to_epoch_days(timestamp), to_epoch_s(timestamp), to_epoch_us(timestamp), to_epoch_days("1969-12-31 23:00")]`: `[19675,1700000000,1700000000123000,-1]`,
		`format_time(timestamp, "%Y-%m-%d")`: `'2023-11-14'`, `format_time(timestamp, "%F %T.%L %Z", "Asia/Tokyo")`: `'2023-11-15 07:13:20.123 JST'`,
		`parse_time("02/Jan/2024:03:04:05 +0200", "%d/%b/%Y:%H:%M:%S %z")`: `'2024-01-02T01:04:05Z'`,
		`parse_time("1.7.2024 12:00", "%d.%m.%Y %H:%M", "Europe/Berlin")`:  `'2024-07-01T10:00:00Z'`,
		`date("Tue, 02 Jan 2024 03:04:05 PST")`:                            `'2024-01-02T11:04:05Z'`,
		`date("2024-01-02T03:04:05.000+0200")`:                             `'2024-01-02T01:04:05Z'`,
		`date(timestamp) == timestamp`:                                     `true`,

		`from_epoch_ms(value.s)`: `!from_epoch_s()`, `from_epoch_s(value.ms)`: `!from_epoch_ms()`, `date(value.log, value.layout)`: `!no year`,
		`to_epoch_ns("9999-01-01")`: `!does not fit 64 bits`, `format_time(value.s, "%F")`: `!from_epoch_s()`,
	})
	err := decodeAs[Path](t, scalar("timestamp")).Set(NewScope(), recordOf(jsonValue(`{}`)), jsonValue("1700000000"))
	expectContains(t, show(record.Value{}, err), "from_epoch_s()")
}

func TestReplacementRefersToGroupsAsWritten(t *testing.T) {
	checkResults(t, jsonValue(`{"replacement":"$3"}`), map[string]string{
		`regex_replace("a b", "(a) (b)", "$1_$2")`:                `'a_b'`,
		`regex_replace("a b", "(?P<x>a) (?P<xy>b)", "$xy_$x$$1")`: `'b_a$1'`,
		`regex_replace("a", "(a)", "${1}0 $")`:                    `'a0 $'`,
		`regex_replace("a", "(a)", value.replacement)`:            `!a group that the pattern does not have`,
	})
}

func TestLiteralsThatCannotBeRightAreValidationErrors(t *testing.T) {
	for text, expected := range map[string]string{
		`regex_replace(key, "(a)", "$2")`:            "does not have",
		`regex_replace(key, "(a)", "$10")`:           "does not have",
		`regex_replace(key, "a", "${name}")`:         "does not have",
		"regex_replace(key, \"(a)\", `\\1`)":         `as $1`,
		`key matches "\bword"`:                       "backspace",
		`timestamp.Format("yyyy-MM-dd")`:             "format_time()",
		`value.at.Format("%Y-%m-%d")`:                "format_time()",
		`timestamp.Format("2024-01-02")`:             "reference time",
		`timestamp.Format("2006-01-02T23:59:59Z")`:   "reference time",
		`date(key, "YYYY-MM-DD")`:                    "parse_time()",
		`date(key, "Jan _2 15:04:05")`:               "no year",
		`date(key, "2006-01-02", "Europe/Atlantis")`: "time zone",
		`date("2024-02-30")`:                         "out of range",
		`format_time(timestamp, "yyyy-MM-dd")`:       "no directive",
		`format_time(timestamp, "%H:%m")`:            "letter case",
		`parse_time(key, "%b %d %T")`:                "no year",
		`parse_time(key, "%F %I:%M")`:                "needs %p",
		`parse_time(key, "%Y-%q")`:                   "not supported",
		`duration("1d")`:                             "not a duration",
		`timezone("PDT")`:                            "time zone",
		`sort(value, "DESC")`:                        `"asc" or "desc"`,
		`round(value, 99)`:                           "0 to 18",
	} {
		var parsed Expr
		if err := parsed.UnmarshalNode(scalar(text)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected an error with %q", text, err, expected)
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05.999Z07:00", "20060102", "15:00", "Mon", "Jan 2, 2006 at 3:04pm (MST)", "2006/01/02/15", "02.01.06"} {
		bind(t, NewScope(), `timestamp.Format("`+layout+`")`)
	}
}

func TestEnvironmentVariablesStayText(t *testing.T) {
	const secret = "ab{{1+1}}c\\n\"'`}}{value.a}"
	parse := func(document string) *schema.Node {
		nodes, err := schema.Parse("p.yaml", []byte(document), func(name string) (string, bool) { return map[string]string{"KEY": secret}[name], name == "KEY" })
		if err != nil {
			t.Fatal(err)
		}
		return nodes[0].Fields[0].Value
	}
	for template, expected := range map[string]string{
		`${KEY}`: secret, `{{ key }} ${KEY}`: "k1 " + secret, `{{ "${KEY}" }}{{ '${KEY}' }}`: secret + secret,
		"{{ `${KEY}` }}": secret, `${UNSET:-{{ key }}}`: "k1",
	} {
		got, err := decodeAs[Template](t, parse("x: |-\n  "+template)).Bind(NewScope())(recordOf(jsonValue(`{}`)))
		if string(got) != expected || err != nil {
			t.Errorf("%s: got %s and %v, expected %s", template, got, err, expected)
		}
	}
	call, err := ParseCall(parse(`x: last("${KEY}")`), []string{"last"})
	if err != nil {
		t.Fatal(err)
	}
	if got := show(call.Args[0].Bind(NewScope()).Value(recordOf(jsonValue(`{}`)))); got != "'"+secret+"'" {
		t.Errorf("in an aggregate: got %s, expected %s", got, secret)
	}
}
