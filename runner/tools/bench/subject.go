package main

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/pipectl/pipectl/runner/tools/harness"
)

var subjects = []subject{pipectl, streams, bento, bare}

// A subject is a program that does the workloads. It takes its settings from
// [job.environment], consumes in a group named after the job, and exits with 0
// on SIGTERM.
type subject struct {
	name string
	// shuffleSuffix follows the job's name in the topic through which the subject re-keys, if it has one.
	shuffleSuffix string
	build         func(context.Context, workspace, options) (launcher, error)
	// program must be on the PATH, unless it is empty.
	program string
	// atLeastOnce marks one that has no transactions, reads what is not committed,
	// and keeps neither the order nor the timestamps of records.
	atLeastOnce bool
}

func (c subject) String() string { return c.name }

func (c subject) isMissing() bool {
	if _, err := exec.LookPath(c.program); err == nil || c.program == "" {
		return false
	}
	slog.Warn("skipping a subject that is not on the PATH", "subject", c.name)
	return true
}

// A launcher returns the command for one job. That must be the process that does the work, not a wrapper.
type launcher func(job) *exec.Cmd

// A job is the parameters of one trial for a subject.
type job struct {
	name           string // of the consumer group, and the prefix of every topic
	workload       string
	pipeline       string // pipectl's file, below the workspace
	round          int
	brokers        string
	compression    string
	commitInterval time.Duration
	stateDir       string
	prepared       []string // the workload's own variables
}

func (j job) input() string  { return j.name + "-in" }
func (j job) output() string { return j.name + "-out" }

func (j job) environment() []string {
	return append([]string{
		"NAME=" + j.name,
		"KAFKA_BROKERS=" + j.brokers,
		"IN=" + j.input(),
		"OUT=" + j.output(),
		"COMPRESSION=" + j.compression,
		fmt.Sprintf("COMMIT_INTERVAL=%dms", j.commitInterval.Milliseconds()),
	}, j.prepared...)
}

//go:embed pipelines/*.yaml
var pipelineFiles embed.FS

var pipectl = subject{
	name:          "pipectl",
	shuffleSuffix: "-aggregate-shuffle",
	build: func(ctx context.Context, ws workspace, opts options) (_ launcher, err error) {
		binary := opts.binary
		if binary == "" {
			if binary, err = ws.goBuild(ctx, "./cmd/pipectl"); err != nil {
				return nil, err
			}
		}
		if err := os.CopyFS(ws.temp, pipelineFiles); err != nil {
			return nil, err
		}
		if opts.profileDir != "" {
			if err := os.MkdirAll(opts.profileDir, 0o777); err != nil {
				return nil, err
			}
		}
		return func(j job) *exec.Cmd {
			args := []string{"run", filepath.Join(ws.temp, j.pipeline), "--state-dir", j.stateDir}
			if opts.profileDir != "" {
				args = append(args, "--cpu-profile", filepath.Join(opts.profileDir, j.workload+"-"+strconv.Itoa(j.round)+".pprof"))
			}
			if opts.admin {
				args = append(args, "--admin", "127.0.0.1:0")
			}
			return exec.Command(binary, args...)
		}, nil
	},
}

// javaHeaps has the heaps that are larger than the least. Each is about as small as costs no speed.
var javaHeaps = map[string]string{"wordcount": "256m", "sum": "256m", "tumbling": "512m", "sum10m": "512m", "restart": "512m"}

// streams is Kafka Streams, tuned in streams/Peer.java.
var streams = subject{
	name:          "streams",
	shuffleSuffix: "-aggregate-repartition",
	build: func(ctx context.Context, ws workspace, opts options) (launcher, error) {
		jars, err := ws.kafkaScript(ctx, "classpath")
		if err != nil {
			return nil, err
		}
		sources, err := filepath.Glob(filepath.Join(ws.repo, "runner", "tools", "bench", "streams", "*.java"))
		if err != nil {
			return nil, err
		}
		classes := filepath.Join(ws.temp, "classes")
		javac := exec.CommandContext(ctx, "javac", append([]string{"-proc:none", "-cp", jars, "-d", classes}, sources...)...)
		if _, err := harness.Capture(javac); err != nil {
			return nil, err
		}
		return func(j job) *exec.Cmd {
			return exec.Command("java",
				"-XX:+UseSerialGC",                       // the collector that costs the least CPU; pauses do not matter here
				"-XX:-UseDynamicNumberOfCompilerThreads", // a thread that ends takes its CPU time out of readJIT's sight
				"-Djava.io.tmpdir="+ws.temp,              // RocksDB unpacks itself there, and stays after a kill
				"-Xmx"+cmp.Or(opts.javaHeap, javaHeaps[j.workload], "192m"),
				"-XX:+UseTransparentHugePages",
				"-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseCompactObjectHeaders", // from Java 25
				"-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
				"-cp", classes+string(os.PathListSeparator)+jars,
				"Peer", j.workload, j.stateDir)
		}, nil
	},
}

// bento is tuned in bento/.
var bento = subject{
	name:        "bento",
	program:     "bento",
	atLeastOnce: true,
	build: func(_ context.Context, ws workspace, _ options) (launcher, error) {
		return func(j job) *exec.Cmd {
			cmd := exec.Command("bento", "-c", filepath.Join(ws.repo, "runner", "tools", "bench", "bento", j.workload+".yaml"))
			cmd.Env = append(cmd.Environ(), "GOGC=400", "GOMAXPROCS=1") // a second thread costs more CPU than it does work
			return cmd
		}, nil
	},
}

// bare is a minimal franz-go loop, which is the upper bound.
var bare = subject{
	name: "bare",
	build: func(ctx context.Context, ws workspace, _ options) (launcher, error) {
		binary, err := ws.goBuild(ctx, "./runner/tools/bench/bare")
		if err != nil {
			return nil, err
		}
		return func(j job) *exec.Cmd { return exec.Command(binary, j.workload) }, nil
	},
}
