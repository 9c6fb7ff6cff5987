package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

// options are the command line. A zero count or size, or a negative skew, leaves the choice to the workload.
type options struct {
	benchmarkMode
	brokers     string
	subjects    []subject
	runs        int
	records     int
	warmup      int
	shape       dataShape
	compression string
	javaHeap    string
	binary      string
	profileDir  string
	chartFile   string
	admin       bool
}

func parseOptions(args []string) (options, error) {
	var o options
	codecNames := strings.Join(slices.Sorted(maps.Keys(codecs)), ", ")

	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	workloadList := flags.String("workloads", names(throughput.workloads), "comma-separated `list` from "+names(workloads))
	subjectList := flags.String("subjects", names(subjects), "comma-separated `list` of subjects")
	flags.StringVar(&o.brokers, "brokers", "", "Kafka's comma-separated `addresses` (default: start a node with .ci/kafka)")
	restarts := flags.Bool("restart", false, "instead of the workloads, time a restart after kill -9 with 5 million keys in the state directory")
	latencies := flags.Bool("latency", false, "instead of the workloads, time single records at 10,000 a second, and then an idle pipeline")
	flags.StringVar(&o.chartFile, "chart", "", "SVG `file` for a chart of records per CPU-second")
	flags.IntVar(&o.runs, "runs", 3, "runs of each subject, taken in turns")
	flags.IntVar(&o.records, "records", 0, "measured records in each run (default: several seconds' worth for each subject)")
	flags.IntVar(&o.warmup, "warmup", 0, "records processed before measuring (default: the workload's, but no more than -records)")
	flags.Uint64Var(&o.shape.seed, "seed", 1, "seed of the input")
	flags.IntVar(&o.shape.recordSize, "record-size", 0, "least `bytes` in a value (default: 240 for an order, ten words for a line)")
	flags.IntVar(&o.shape.keys, "keys", 0, "distinct keys (default: 100000 users, 50000 words; 10 million for sum10m, 5 million for -restart)")
	flags.Float64Var(&o.shape.skew, "skew", -1, "Zipf `exponent` of the keys, 0 being uniform; negative picks 0 for users and 1 for words")
	flags.StringVar(&o.compression, "compression", "none", "`codec` of the input and of all that subjects write: "+codecNames)
	flags.StringVar(&o.javaHeap, "java-heap", "", "largest heap of Kafka Streams, as a `size` for -Xmx (default: the workload's)")
	flags.StringVar(&o.profileDir, "profile", "", "`directory` for a CPU profile of each pipectl run, warm-up included")
	flags.StringVar(&o.binary, "binary", "", "`path` of pipectl (default: build it)")
	flags.BoolVar(&o.admin, "admin", false, "run pipectl with --admin, which counts and times every step")
	if err := flags.Parse(args); err != nil {
		return o, err
	}

	switch _, knownCodec := codecs[o.compression]; {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case !knownCodec:
		return o, fmt.Errorf("unknown compression %q: choose from %s", o.compression, codecNames)
	case o.runs < 1:
		return o, errors.New("-runs must be at least 1")
	case min(o.records, o.warmup, o.shape.recordSize, o.shape.keys) < 0:
		return o, errors.New("-records, -warmup, -record-size and -keys cannot be negative")
	}

	var err error
	switch o.benchmarkMode = throughput; {
	case *restarts && *latencies, (*restarts || *latencies) && (*workloadList != names(o.workloads) || o.chartFile != ""):
		return o, errors.New("-restart and -latency each go without the other, -workloads and -chart")
	case *restarts:
		o.benchmarkMode = recovery
	case *latencies:
		o.benchmarkMode = latency
	default:
		if o.workloads, err = pick(workloads, *workloadList); err != nil {
			return o, fmt.Errorf("-workloads: %w", err)
		}
	}
	if o.subjects, err = pick(subjects, *subjectList); err != nil {
		return o, fmt.Errorf("-subjects: %w", err)
	}
	o.subjects = slices.DeleteFunc(o.subjects, subject.isMissing)
	for _, w := range o.workloads {
		if !slices.ContainsFunc(o.subjects, w.isDoneBy) {
			return o, fmt.Errorf("none of those subjects does %s", w)
		}
	}
	o.workloads = withBaselines(o.workloads)
	o.subjects = slices.DeleteFunc(o.subjects, func(c subject) bool {
		return !slices.ContainsFunc(o.workloads, func(w workload) bool { return w.isDoneBy(c) })
	})
	return o, nil
}

// withBaselines puts in front, for pipectl alone, each baseline that was not chosen.
func withBaselines(chosen []workload) []workload {
	all := slices.Clone(chosen)
	for _, w := range chosen {
		if w.baseline != nil && !slices.ContainsFunc(all, func(other workload) bool { return other.name == w.baseline.name }) {
			baseline := *w.baseline
			baseline.only = []string{pipectl.name}
			all = slices.Insert(all, 0, baseline)
		}
	}
	return all
}

func names[T fmt.Stringer](all []T) string {
	list := make([]string, len(all))
	for i, item := range all {
		list[i] = item.String()
	}
	return strings.Join(list, ",")
}

// pick returns the items that a comma-separated list names, in the list's order.
func pick[T fmt.Stringer](all []T, list string) ([]T, error) {
	var picked []T
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(all, func(item T) bool { return item.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("%q is not one of %s", name, names(all))
		}
		picked = append(picked, all[i])
	}
	return picked, nil
}
