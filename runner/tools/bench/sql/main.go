// Command sql times the sql sink against a hand-written bulk insert of the same
// rows into the same database, which it starts for itself.
//
// pipectl is timed as a process that reads a JSON-lines file. The hand-written
// loader has the advantage: its rows are in memory already, and it is connected.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/pipectl/pipectl/runner/tools/harness"
)

// target is the share of the hand-written rate that the sink must reach, in percent.
const target = 80

//go:embed pipeline.yaml
var pipeline []byte

func main() {
	rows := flag.Int("rows", 1_000_000, "the rows of each run")
	runs := flag.Int("runs", 3, "the runs of each subject, of which the median counts")
	flag.Parse()
	if *rows < 1 || *runs < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := (&bench{orders: makeOrders(*rows), runs: *runs}).run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

type bench struct {
	orders     []order
	runs       int
	repo, temp string
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.repo, err = harness.Repository(ctx); err != nil {
		return err
	}
	if b.temp, err = os.MkdirTemp("", "pipectl-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.temp)
	if err := b.prepare(ctx); err != nil {
		return err
	}
	defer func() {
		_, stopErr := b.databases(context.WithoutCancel(ctx), "stop")
		err = errors.Join(err, stopErr)
	}()
	servers, err := b.databases(ctx, "start")
	if err != nil {
		return err
	}

	fmt.Printf("%d rows of %d columns; rows a second, as the median (and range) of %d runs\n\n", len(b.orders), len(columns), b.runs)
	fmt.Printf("| Database | Hand-written | pipectl | Share (target %d%%) |\n|---|---|---|---|\n", target)
	for _, d := range []database{
		{"MariaDB", servers["PIPECTL_TEST_MYSQL"], openMySQL},
		{"PostgreSQL", servers["PIPECTL_TEST_POSTGRES"], openPostgres},
		{"SQLite", "sqlite:" + filepath.Join(b.temp, "orders.db"), openSQLite},
	} {
		if err := b.compare(ctx, d); err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
	}
	return nil
}

// prepare builds pipectl as it is released, and writes its input.
func (b *bench) prepare(ctx context.Context) error {
	_, err := harness.Build(ctx, b.repo, "./cmd/pipectl", b.temp)
	return errors.Join(err,
		os.WriteFile(filepath.Join(b.temp, "pipeline.yaml"), pipeline, 0o666),
		writeOrders(filepath.Join(b.temp, "orders.jsonl"), b.orders))
}

// databases runs the script of that name, and returns the variables that it prints.
func (b *bench) databases(ctx context.Context, verb string) (map[string]string, error) {
	script := exec.CommandContext(ctx, filepath.Join(b.repo, ".ci", "databases"), verb)
	// A port of this process's own, so that stopping never ends a server that someone is using.
	script.Env = append(script.Environ(), "DATABASES_PORT="+strconv.Itoa(14000+os.Getpid()%2000*2))
	printed, err := harness.Capture(script)
	variables := map[string]string{}
	for line := range strings.FieldsSeq(printed) {
		name, value, _ := strings.Cut(line, "=")
		variables[name] = value
	}
	return variables, err
}

type database struct {
	name, url string
	open      func(ctx context.Context, url string) (loader, error)
}

// compare alternates the two subjects, and prints their line of the table.
func (b *bench) compare(ctx context.Context, d database) error {
	l, err := d.open(ctx, d.url)
	if err != nil {
		return err
	}
	defer l.Close()
	byHand := func() error {
		for orders := range slices.Chunk(b.orders, transactionRows) {
			if err := l.insert(ctx, orders); err != nil {
				return err
			}
		}
		return nil
	}
	byPipectl := func() error {
		run := exec.CommandContext(ctx, filepath.Join(b.temp, "pipectl"), "run", filepath.Join(b.temp, "pipeline.yaml"))
		run.Env = append(run.Environ(), "DATABASE_URL="+d.url)
		_, err := harness.Capture(run)
		return err
	}
	var measured [2]rates
	for range b.runs {
		for i, load := range []func() error{byHand, byPipectl} {
			rate, err := b.time(ctx, l, load)
			if err != nil {
				return err
			}
			measured[i] = append(measured[i], rate)
		}
	}
	fmt.Printf("| %s | %s | %s | %.0f%% |\n", d.name, measured[0], measured[1], 100*harness.Median(measured[1])/harness.Median(measured[0]))
	return nil
}

// time returns the rows a second at which load fills a new table, and checks the table.
func (b *bench) time(ctx context.Context, l loader, load func() error) (float64, error) {
	if err := l.exec(ctx, createTable); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := load(); err != nil {
		return 0, err
	}
	rate := float64(len(b.orders)) / time.Since(began).Seconds()
	got, err := l.queryText(ctx, summaryQuery)
	if expected := summary(b.orders); err == nil && got != expected {
		err = fmt.Errorf("the table's count and sums are %s, and should be %s", got, expected)
	}
	return rate, errors.Join(err, l.exec(ctx, "DROP TABLE orders"))
}

type rates []float64

func (r rates) String() string {
	return fmt.Sprintf("%.0f (%.0f to %.0f)", harness.Median(r), slices.Min(r), slices.Max(r))
}
