package sql_test

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/connectors/discard"
	"github.com/pipectl/pipectl/pipelines/connectors/file"
	"github.com/pipectl/pipectl/pipelines/connectors/sql"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner"
	"github.com/pipectl/pipectl/runner/testutil"
	"github.com/pipectl/pipectl/runner/testutil/sqltest"
)

// A sqlColumnClass is column types, an expression that reads their value v, and how to compare the result.
type sqlColumnClass struct {
	declarations, read string
	isEqual            func(sent sqlValue, stored string) bool
}

func getColumnClasses(d *sqltest.Database) []sqlColumnClass {
	return map[string][]sqlColumnClass{
		"postgres": {
			{"smallint;int;bigint;oid;numeric;numeric(12,2);numeric(40,25);price;int[];numeric(12,2)[];price[]", "v", isEqualNumber},
			{"money;money[]", "v::numeric", isEqualNumber},
			{"boolean", "v::int", isEqualNumber},
			{"real;double precision;real[]", "v::float8", isEqualFloat},
			{`text;varchar(3);name;"char";uuid;inet;choice;bit(3);varbit(8);varchar(3)[];choice[]`, "v", isEqualText},
			{"char(3)", "v", func(sent sqlValue, stored string) bool {
				return stored == sent.text || strings.TrimRight(stored, " ") == sent.text
			}},
			{"bytea;bytea[]", "encode(v, 'hex')", isEqualBytes},
			{"json;jsonb;jsonb[]", "v", isEqualJSON},
			{"timestamp;timestamptz;timestamp(0);timestamptz(3);date;timestamptz(0)[]", "extract(epoch FROM v)", isEqualInstant},
			{"time;time(0);timetz;timetz(0);interval;interval(0);interval day;interval hour to minute;interval[]", "extract(epoch FROM v)", isEqualDuration},
		},
		"mysql": {
			{"tinyint;int unsigned;bigint;bigint unsigned;boolean;year;bit(1);bit(8);bit(64);decimal(12,2);decimal(65,30);decimal(5,1) unsigned", "v + 0", isEqualNumber},
			{"float(10,2);double(10,2)", "v", isEqualNumber},
			{"float;double", "CAST(v AS DOUBLE)", isEqualFloat},
			{"text;tinytext;varchar(3);char(3);varchar(9) character set latin1;enum('a','b','1','it''s','é😀');set('a','b');uuid;inet4", "v", isEqualText},
			{"blob;varbinary(3);binary(3)", "hex(v)", isEqualBytes},
			{"json", "v", isEqualJSON},
			{"datetime;datetime(6);timestamp(3) null;date", "timestampdiff(MICROSECOND, '1970-01-01', v) * 0.000001", isEqualInstant},
			{"time;time(6)", "time_to_sec(v)", isEqualDuration},
		},
		"sqlite": {
			{"integer;boolean;numeric;decimal(12,2)", "v + 0", isEqualNumber},
			{"real", "v", isEqualFloat},
			{"text;varchar(3);time;uuid", "v", isEqualTextOrNumber},
			{"blob", "hex(v)", isEqualBytes},
			{"json", "v", isEqualJSON},
			{"datetime;date", "v || ''", func(sent sqlValue, stored string) bool {
				return sent.instant != nil && (stored == sent.instant.UTC().Format(time.RFC3339Nano) || stored+"T00:00:00Z" == sent.instant.UTC().Format(time.RFC3339Nano))
			}},
			{";any", "typeof(v) || ' ' || iif(typeof(v) = 'real', printf('%!.17g', v), iif(typeof(v) = 'blob', hex(v), v))", func(sent sqlValue, stored string) bool {
				class, stored, _ := strings.Cut(stored, " ")
				return map[string]func(sqlValue, string) bool{"integer": isEqualNumber, "real": isEqualFloat, "text": isEqualText, "blob": isEqualBytes}[class](sent, stored)
			}},
		},
	}[d.Kind]
}

func isEqualText(sent sqlValue, stored string) bool {
	return stored == sent.text && !strings.ContainsRune(stored, 0)
}

func isEqualTextOrNumber(sent sqlValue, stored string) bool {
	return isEqualText(sent, stored) || sent.typedJSON == sent.text && isEqualNumber(sent, stored)
}

func isEqualBytes(sent sqlValue, stored string) bool {
	return strings.EqualFold(stored, hex.EncodeToString(sent.bytes))
}

func isEqualRat(expected *big.Rat, stored string) bool {
	actual, ok := new(big.Rat).SetString(stored)
	return ok && expected != nil && actual.Cmp(expected) == 0
}

func isEqualNumber(sent sqlValue, stored string) bool {
	if f, err := strconv.ParseFloat(stored, 64); sent.nonFinite != nil {
		return err == nil && fmt.Sprint(f) == fmt.Sprint(*sent.nonFinite)
	}
	return isEqualRat(sent.number, stored)
}

// isEqualFloat allows a binary fraction to have more digits than were sent, but no other ones.
func isEqualFloat(sent sqlValue, stored string) bool {
	f, err := strconv.ParseFloat(stored, 64)
	for digitCount := range 30 {
		if err == nil && isEqualNumber(sent, strconv.FormatFloat(f, 'e', digitCount, 64)) {
			return true
		}
	}
	return false
}

func isEqualInstant(sent sqlValue, stored string) bool {
	return sent.instant != nil && isEqualRat(new(big.Rat).Add(big.NewRat(sent.instant.Unix(), 1), big.NewRat(int64(sent.instant.Nanosecond()), 1e9)), stored)
}

func isEqualDuration(sent sqlValue, stored string) bool {
	return sent.duration != nil && isEqualRat(big.NewRat(int64(*sent.duration), 1e9), stored)
}

func isEqualJSON(sent sqlValue, stored string) bool {
	var expected, actual any
	if sent.typedJSON == sent.text && isEqualRat(sent.number, stored) {
		return true
	}
	return json.Unmarshal(record.AppendUntagged(nil, []byte(sent.typedJSON)), &expected) == nil && json.Unmarshal([]byte(stored), &actual) == nil &&
		reflect.DeepEqual(actual, expected) && (sent.typedJSON != sent.text || sent.number == nil || stored == sent.text)
}

// What is read back equals what was sent, or the record got an error.
func TestSQLRoundTrip(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		values := generateSQLValues(rand.New(rand.NewPCG(7, 11)))
		paths := []string{"primary_key: id, columns: {id: value.id, v: value.v}"}
		if d.Kind == "postgres" {
			d.Exec("CREATE DOMAIN amount AS numeric(12, 2)", "CREATE DOMAIN price AS amount", "CREATE TYPE choice AS ENUM ('a', 'b', '1')")
			// These use COPY: in binary where the type allows, and as text because of the uuid.
			paths = append(paths, "columns: {id: value.id, v: value.v}", `columns: {id: value.id, v: value.v, other: "nil"}`)
		}
		for _, class := range getColumnClasses(d) {
			for declaration := range strings.SplitSeq(class.declarations, ";") {
				d.Exec("DROP TABLE IF EXISTS t", "CREATE "+d.Pick("", "UNLOGGED", "")+" TABLE t (id INT PRIMARY KEY, v "+declaration+", other uuid)")
				for _, path := range paths {
					checkRoundTrip(d, class, declaration, path, values)
					d.Exec("DELETE FROM t")
				}
			}
		}
	})
}

func checkRoundTrip(d *sqltest.Database, class sqlColumnClass, declaration, fields string, values []sqlValue) {
	wrapper, column := "%s", "v"
	if strings.HasSuffix(declaration, "[]") {
		wrapper, column = "[%s]", "CASE WHEN array_dims(v) = '[1:1]' THEN v[1] END"
	}
	source := &typedSource{}
	for id, v := range values {
		// In an array, a nested list is a dimension.
		if wrapper == "%s" || v.typedJSON[0] != '[' {
			source.values = append(source.values, record.JSONValue(fmt.Appendf(nil, `{"id":%d,"v":`+wrapper+"}", id, v.typedJSON)))
		}
	}
	loaded, err := loadPipeline(d.WritePipeline("p.yaml", "stdin: {}", "table: t, "+fields, "dead_letter: {discard: {}}"))
	testutil.RequireNoError(d.T, err)
	deadLetters := &countingSink{}
	loaded[0].Sources[0].Source = source
	loaded[0].DeadLetter.Sink, loaded[0].DeadLetter.Processor = nil, deadLetters
	if err := runner.Run(d.Context(), loaded, runner.Options{Log: slog.New(slog.DiscardHandler)}); err != nil {
		d.Fatalf("%s, %s: %v", declaration, fields, err)
	}

	rows, err := d.Query(fmt.Sprintf("SELECT id, CASE WHEN v IS NOT NULL THEN %s END FROM (SELECT id, %s AS v FROM t) AS one", class.read, column))
	testutil.RequireNoError(d.T, err)
	if len(rows) < 2 || len(rows)+deadLetters.recordCount != len(source.values) {
		d.Errorf("%s, %s: %d rows and %d errors for %d records", declaration, fields, len(rows), deadLetters.recordCount, len(source.values))
	}
	for _, row := range rows {
		id, stored, _ := strings.Cut(row, "|")
		index, _ := strconv.Atoi(id)
		sent := values[index]
		if isNil := sent.typedJSON == "null"; isNil != (stored == "<null>") || !isNil && !class.isEqual(sent, stored) {
			d.Errorf("%s, %s: sent %q, read %q", declaration, fields, sent.typedJSON, stored)
		}
	}
}

func loadPipeline(path string) ([]*pipelines.Pipeline, error) {
	return config.Loader{Catalog: pipelines.NewCatalog(file.Stdin, sql.Sink, discard.Sink), Variable: os.LookupEnv}.Load(path)
}

// A typedSource supplies what only decoders can: values with types that JSON lacks.
type typedSource struct {
	values    []record.Value
	readCount int
}

func (s *typedSource) Open(context.Context, *pipelines.Env, pipelines.Checkpoint) (pipelines.Reader, error) {
	return s, nil
}

func (*typedSource) Properties() pipelines.SourceProperties {
	return pipelines.SourceProperties{Boundedness: pipelines.Bounded}
}

func (*typedSource) Close() error { return nil }

func (s *typedSource) Read(_ context.Context, batch *pipelines.Batch) error {
	origin := &record.SourcePartition{}
	for ; s.readCount < len(s.values); s.readCount++ {
		if batch.Full() {
			return nil
		}
		batch.Add(&record.Record{Value: s.values[s.readCount], Position: record.Position{SourcePartition: origin, Offset: int64(s.readCount)}})
	}
	return io.EOF
}

type countingSink struct{ recordCount int }

func (*countingSink) Limits() pipelines.CallLimits {
	return pipelines.CallLimits{Concurrency: 1, Records: 1000}
}

func (s *countingSink) Bind(*pipelines.Worker, int) pipelines.CallFunc {
	return func(_ context.Context, call *pipelines.Call) error {
		for i := range call.Records {
			call.Pass(i)
		}
		s.recordCount += len(call.Records)
		return nil
	}
}
