package expression

import (
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/record"
)

const sample = `{ "s": "héllo", "secret": "hunter2", "n": 3, "f": 1.10, "zero": 0, "yes": true, "null": null, "a.b": 1,
	"id": 9007199254740993, "max": 9223372036854775807, "min": -9223372036854775808, "long": 123456789012345678901234567890,
	"huge": 1e999, "esc": "a\u00e9\n", "dup": {"x": 1}, "dup": {"y": 2}, "\u006eamed": 5, "list": [3, 1.50, 2],
	"obj": {"z": 1, "a": {"y": 2.0, "b": [ ]}}, "rows": [{"z": 2, "k": "b"}, {"z": 1.0, "k": "a"}, {"z": 3, "k": "b"}] }`

// checkResults checks both the fast path and plain expr against each expected result.
func checkResults(t *testing.T, value record.Value, cases map[string]string) {
	t.Helper()
	for text, expected := range cases {
		t.Run(text, func(t *testing.T) {
			e, r := bind(t, NewScope(), text), recordOf(value)
			for _, got := range []string{show(e.Value(r)), show(plainExpr(e).Value(r))} {
				if strings.HasPrefix(expected, "!") && strings.HasPrefix(got, "!") {
					expectContains(t, got, strings.Split(expected[1:], "…")...)
					if strings.Contains(got, "hunter2") || strings.Contains(got, "\n") {
						t.Errorf("the error is not one line free of content: %s", got)
					}
				} else if got != expected {
					t.Errorf("got %s, expected %s", got, expected)
				}
			}
		})
	}
}

func TestNames(t *testing.T) {
	checkResults(t, jsonValue(sample), map[string]string{
		`key`: `'k1'`, `timestamp`: `'2023-11-14T22:13:20.123Z'`, `null`: `nil`, `""`: `''`,
		`headers.a`: `'2'`, `headers["x-y"]`: `''`, `headers.none`: `nil`, `headers.other`: `nil`,
		`headers`:    `{"a":"2","x-y":"","none":null}`,
		`meta`:       `{"topic":"orders","partition":2,"offset":7,"id":"orders:2:7"}`,
		`meta.id`:    `'orders:2:7'`,
		`meta.line`:  `nil`,
		`meta.topic`: `'orders'`,

		`[meta.window_start, meta.window_end, meta.method, meta.job_id, meta.target]`: `[null,null,null,null,null]`,
	})
}

func TestPaths(t *testing.T) {
	checkResults(t, jsonValue(sample), map[string]string{
		`value.s`: `'héllo'`, `value.esc`: "'aé\n'", `value["a.b"]`: `1`, `value.named`: `5`, `value.null`: `nil`,
		`value.gone.a[0].b`: `nil`, `value.null.a`: `nil`, `value.gone[1:]`: `nil`, `value.gone?.Year()`: `nil`,
		`value.list[1]`: `1.50`, `value.list[-1]`: `2`, `value.list[3]`: `nil`, `value.list[value.zero]`: `3`,
		`value.rows[1].k`: `'a'`, `value["o" + "bj"].z`: `1`, `value.dup.x`: `nil`, `value.dup.y`: `2`,
		`value.s[1]`: `'é'`, `value.s[:2]`: `'hé'`, `value.s[indexOf(value.s, "l"):]`: `'llo'`, `value.list[1:9]`: `[1.50,2]`,
		`value.n.x`:                `!value.n.x: an integer has no fields`,
		`value.list.x`:             `!a list has no fields`,
		`value.secret.x`:           `!text has no fields`,
		`value.n[0]`:               `!cannot index an integer with an integer`,
		`value.list[value.secret]`: `!a list has no fields`,
	})
}

func TestNumbers(t *testing.T) {
	checkResults(t, jsonValue(sample), map[string]string{
		`[value.id, value.f, value.long, value.huge, 2.50, -1.0]`: `[9007199254740993,1.10,123456789012345678901234567890,1e999,2.50,-1.0]`,
		`let x = value.f; reverse([x, value.gone ?? value.long])`: `[123456789012345678901234567890,1.10]`,
		`string(value.f) + toJSON(value.long)`:                    `'1.10123456789012345678901234567890'`,
		`fromJSON("[9007199254740993, 1.10]")`:                    `[9007199254740993,1.10]`,

		`value.id + 2`: `9007199254740995`, `value.f * 2`: `2.2`, `7 / 2`: `3.5`, `7 % 4`: `3`, `2 ** 64`: `1.8446744073709552e+19`,
		`value.id == 9007199254740992.0`: `false`, `value.id > 9007199254740992.0`: `true`, `value.max < 2 ** 63`: `true`,
		`value.f == 1.1`: `true`, `value.n == 3.0`: `true`, `value.n in [1, 3.0]`: `true`, `value.n in 1..value.max`: `true`,
		`value.long > value.max`: `true`, `value.long < 1e30`: `true`, `value.long == value.long`: `true`, `value.huge > value.long`: `true`,
		`float(value.long)`: `1.2345678901234568e+29`, `int("42") + int(-2.9)`: `40`, `round(value.id)`: `9007199254740993`,
		`round(1.005, 2)`: `1.01`, `round(2.5)`: `3`, `abs(-2)`: `2`, `sum(value.list)`: `6.5`, `min(value.list)`: `1.50`,
		`max(value.n, [7, 2])`: `7`, `mean([1, 2.0])`: `1.5`, `median(value.list)`: `2`, `bitand(value.n, 1)`: `1`, `type(value.f)`: `'float'`,

		`value.max + 1`:         `!value.max + …: the result overflows a 64-bit integer`,
		`value.min - 1`:         `!overflows`,
		`value.max * 2`:         `!overflows`,
		`value.min * -1`:        `!overflows`,
		`-value.min`:            `!overflows`,
		`abs(value.min)`:        `!overflows`,
		`sum([value.max, 1])`:   `9223372036854775808`,
		`int(1e30)`:             `!overflows`,
		`int(value.long)`:       `!overflows`,
		`value.long + 1`:        `!does not fit 64 bits`,
		`value.n / value.zero`:  `!value.n / value.zero: division by zero`,
		`value.n % value.zero`:  `!division by zero`,
		`value.f % 2`:           `!needs integers`,
		`1e308 * 10`:            `!JSON cannot represent`,
		`log2(0)`:               `!JSON cannot represent`,
		`float("NaN")`:          `!JSON cannot represent`,
		`int(value.secret)`:     `!int(value.secret): the text is not an integer`,
		`float(value.secret)`:   `!not a finite number`,
		`value.secret * 2`:      `!invalid operand types: text and an integer`,
		`value.secret > 2`:      `!invalid operand types: text and an integer`,
		`round(1.5, value.max)`: `!0 to 18`,
		`max(value.secret, 1)`:  `!invalid operand types: text and an integer`,
		`sum([value.secret])`:   `!invalid operand types: text`,
		`mean([value.secret])`:  `!invalid operand types: text`,
		`value.n in 1..value.s`: `!invalid operand types`,
	})
}

func TestNil(t *testing.T) {
	cases := map[string]string{
		`value.gone == nil`: `true`, `value.gone != 0`: `true`, `(value.gone ?? 1) + 1`: `2`, `value.gone contains "a"`: `false`,
		`value.gone matches "a"`: `false`, `1 in value.gone`: `false`, `first(value.gone)`: `nil`, `toJSON(value.gone)`: `'null'`,
		`concat([], []) ?? 1`: `[]`, `values({}) ?? 1`: `[]`,
		`value.gone * value.f`:        "!value.gone * value.f: invalid operand types: nil and a float; use ?? to give a default",
		`filter(value.gone, true)`:    "!needs a list, not nil…`?? []`",
		`value.gone && true`:          "!value.gone: the condition is nil…`?? false`",
		`all(value.rows, #.gone)`:     "!#.gone: the condition is nil",
		`value.yes && value.secret`:   "!the condition is text",
		`value.secret ? "one" : "no"`: "!the condition is text",
	}
	for _, text := range []string{
		`value.gone + "a"`, `-value.gone`, `value.gone < 1`, `sha256(value.gone)`, `hmac_sha256(value.gone, "hunter2")`, `crc32(value.gone)`,
		`string(value.gone)`, `int(value.gone)`, `upper(value.gone)`, `len(value.gone)`, `sum([1, value.gone])`, `max(1, value.gone)`,
		`sort([1, value.gone])`, `words(value.gone)`, `join([value.gone])`, `groupBy(value.rows, #.gone)`, `!value.gone`,
	} {
		cases[text] = "!nil…??"
	}
	checkResults(t, jsonValue(sample), cases)
}

func TestTombstones(t *testing.T) {
	const refusal = "!tombstone…`tombstones: skip`…`tombstones: pass`"
	checkResults(t, record.Value{}, map[string]string{
		`value`: `nil`, `value == nil`: `true`, `value?.a.b`: `nil`, `value?.["a"]`: `nil`, `value != nil && value.n > 0`: `false`,
		`value.n > 0`: refusal + "…?.", `value.a?.b`: refusal, `value[key]`: refusal, `{id: value.id}`: refusal, `int(value)`: refusal,
	})
	checkResults(t, jsonValue(`null`), map[string]string{`value.n`: `nil`})
}

func TestOrderOfKeys(t *testing.T) {
	checkResults(t, jsonValue(sample), map[string]string{
		`value.obj`:                          `{"z":1,"a":{"y":2.0,"b":[]}}`,
		`{z: 1, a: {y: uuid() != "", b: 2}}`: `{"z":1,"a":{"y":true,"b":2}}`,
		`{z: 1, (key): 2, z: 3}`:             `{"z":3,"k1":2}`,
		`keys(value.obj)`:                    `["z","a"]`,
		`toJSON(value.rows[0])`:              `'{"z":2,"k":"b"}'`,
		`filter(value.rows, #.z < 3)`:        `[{"z":2,"k":"b"},{"z":1.0,"k":"a"}]`,
		`merge(value.obj, {b: 1, a: 0})`:     `{"z":1,"a":0,"b":1}`,
		`fromPairs(toPairs(value.obj))`:      `{"z":1,"a":{"y":2.0,"b":[]}}`,
		`keys(groupBy(value.rows, #.k))`:     `["b","a"]`,
		`groupBy([1, 2, 3], # % 2)[1]`:       `[1,3]`,
		`pick(value, "n", "s", "gone")`:      `{"s":"héllo","n":3}`,
		`omit(value.obj, ["a"])`:             `{"z":1}`,
		`{a: 1, b: [2]} == {b: [2.0], a: 1}`: `true`,
		`{a: nil} == {b: nil}`:               `false`,
		`"z" in value.obj`:                   `true`,
	})
}

func TestFunctions(t *testing.T) {
	checkResults(t, jsonValue(sample), map[string]string{
		`words(" a\u00a0b\t\nc ")`: `["a","b","c"]`, `upper(value.s) + lower("ÉA")`: `'HÉLLOéa'`, `len(value.s) + len(value.rows)`: `8`,
		`regex_find("a12b3", "[0-9]+")`: `'12'`, `regex_find("a", "[0-9]")`: `nil`, `regex_find_all("a12b3", "[0-9]+")`: `["12","3"]`,
		`regex_split("a, b,c", ", *")`: `["a","b","c"]`, `regex_replace("a12b3", "([0-9])+", "<$1>")`: `'a<2>b<3>'`,
		`regex_groups("k=v", "(?P<name>.)=(.)(x)?")`: `{"name":"k","2":"v","3":null}`,
		`sha256("abc")`: `'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad'`,
		`hmac_sha256("what do ya want for nothing?", "Jefe")`: `'5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843'`,
		`crc32(123456789)`: `3421780262`, `len(uuid())`: `36`, `join(value.list, "-")`: `'3-1.50-2'`, `split("a,b", ",")`: `["a","b"]`,
		`sort(value.list, "desc")`: `[3,2,1.50]`, `sortBy(value.rows, #.k) | map(#.z)`: `[1.0,2,3]`, `uniq([1, 1.0, "1", [1], [1.0]])`: `[1,"1",[1]]`,
		`reduce(value.list, #acc + #, 0)`: `6.5`, `count(value.rows, #.k == "b")`: `2`, `map(1..2, # * #index)`: `[0,2]`,
		`if value.yes { "a" } else { "b" }`: `'a'`, `1 < value.n < 5`: `true`, `toBase64(b"\xff")`: `'/w=='`, `fromBase64("/w==")`: "'\xff'",

		`[fromBase64("/w==")]`:                `!toBase64`,
		`fromBase64(value.secret)`:            `!not base64`,
		`fromJSON(value.secret)`:              `!not JSON (invalid syntax at byte 0)`,
		`regex_find("a", value.secret + "(")`: `!not a regular expression`,
		`"a" matches value.secret + "("`:      `!not a regular expression`,
		`sort([1], value.secret)`:             `!"asc" or "desc"`,
		`fromPairs([value.secret])`:           `!each pair`,
		`take(value.secret, 1)`:               `!invalid operand types: text and an integer`,
		`value.list contains "a"`:             "!`item in list`",
		`reduce(value.obj.a.b, #acc + #)`:     `!needs an initial value`,
	})
}

func TestTimes(t *testing.T) {
	checkResults(t, jsonValue(sample), map[string]string{
		`timestamp + duration("1h")`: `'2023-11-14T23:13:20.123Z'`, `timestamp - date("2023-11-14")`: `'22h13m20.123s'`,
		`timestamp.Year() + timestamp.Month()`: `2034`, `timestamp.In(timezone("Asia/Tokyo")).Format("15:04")`: `'07:13'`,
		`date("01:00", "15:04", "Etc/GMT-1").UTC().Hour()`: `0`, `(duration("1m") * 1.5).Seconds()`: `90`,
		`{at: from_epoch_ms(0)}`: `{"at":"1970-01-01T00:00:00Z"}`, `to_epoch_ms(timestamp)`: `1700000000123`,
		`to_epoch_ms("1970-01-01T01:00:01+01:00")`: `1000`, `date("9999-12-31")`: `'9999-12-31T00:00:00Z'`,
		`now() > timestamp`: `true`, `timestamp.Truncate(duration("24h")) == date("2023-11-14")`: `true`,

		`from_epoch_ms(value.min)`:              `!years 0 to 9999`,
		`duration("1h") * value.max`:            `!292 years`,
		`date("9999-12-31") - timestamp`:        `!292 years`,
		`date(value.secret)`:                    `!not a time`,
		`duration(value.secret)`:                `!not a duration`,
		`timezone(value.secret)`:                `!time zone`,
		`to_epoch_ms(value.secret)`:             `!not a time such as`,
		`value.secret.String()`:                 `!text has no such method`,
		`timestamp.Add(value.secret)`:           `!invalid operand types: text`,
		`get(value.gone ?? timestamp, "Local")`: `!a time has no fields`,
	})
}

func TestMemoryBudget(t *testing.T) {
	const tooMuch = "!needs more than 256 MiB"
	checkResults(t, jsonValue(sample), map[string]string{
		`1..value.max`:                            tooMuch,
		`value.min..value.max`:                    tooMuch,
		`repeat(value.s, value.max)`:              tooMuch,
		`reduce(1..99, #acc + #acc, "x")`:         tooMuch,
		`flatten(reduce(1..99, [#acc, #acc], 1))`: tooMuch,
		`reduce(1..10001, [#acc], 1)`:             "!nests deeper than 10000",
	})
}

func TestValueThatIsNotJSON(t *testing.T) {
	for data, fault := range map[string]string{
		``:                           "it is empty",
		`hunter2`:                    "invalid syntax at byte 0",
		`{"a":1,"hunter2":1.2.3}`:    "invalid syntax at byte 20",
		`{"a":1,"hunter2"`:           "unexpected end of input at byte 16",
		`{"a":1} hunter2`:            "trailing data at byte 8",
		"{\"a\":1,\"b\":\"\xff\"}":   "invalid UTF-8 at byte 12",
		strings.Repeat("[", 1+10000): "nests deeper than 10000",
	} {
		checkResults(t, jsonValue(data), map[string]string{`value.a`: "!the value is not JSON…" + fault + "…`format: text`", `key`: `'k1'`})
	}
	checkResults(t, record.TextValue("hunter2"), map[string]string{`value`: `'hunter2'`, `value.a`: "!`format: json`"})
}
