// Probe is the plugin of pipectl's tests. It executes each record's value as a command, and
// logs what it receives to the file journal, in its working directory.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/hashicorp/go-plugin"

	"github.com/pipectl/pipectl/plugins"
	"github.com/pipectl/pipectl/plugins/protocol"
)

type records = []*plugins.Record

var config struct {
	Threshold int    `json:"threshold"`
	Extra     any    `json:"extra"`
	Token     string `json:"token,omitempty"`
}

func main() {
	fmt.Println("before the handshake")
	if len(os.Args) > 1 {
		plugin.Serve(&plugin.ServeConfig{
			HandshakeConfig: protocol.Handshake, Plugins: protocol.PluginSet(invalidServer{}), GRPCServer: plugin.DefaultGRPCServer,
		})
		return
	}
	handlers := map[string]plugins.Handler{"obey": obey, "describe": describe, "upper": upper}
	if exists("shrunk") {
		delete(handlers, "obey")
	}
	plugins.Serve(plugins.Plugin{
		Config: &config,
		Start: func(context.Context) error {
			note("start %d", os.Getpid())
			if exists("broken") {
				return errors.New("the file broken exists")
			}
			return nil
		},
		Stop:          func(context.Context) error { return note("stop %d", os.Getpid()) },
		Handlers:      handlers,
		BatchHandlers: map[string]plugins.BatchHandler{"batch": batch},
		Interceptors: map[string]plugins.Interceptor{
			"mask": {Record: mask},
			"watch": {
				Configure: func(context.Context) error { return note("configure") },
				Record: func(_ context.Context, r *plugins.Record) (records, error) {
					return records{r}, note("record %d %s", r.Offset, r.Target)
				},
				Outcome: outcome,
				Close:   func(context.Context) error { return note("close") },
			},
		},
	})
}

func obey(_ context.Context, r *plugins.Record) (records, error) {
	order, _, _ := strings.Cut(string(r.Value), " ")
	note("handle %d %s %d", r.Offset, order, os.Getpid())
	if exists("cured") {
		return records{r}, nil
	}
	switch order {
	case "exit":
		fmt.Fprintln(os.Stderr, "last words")
		os.Exit(3)
	case "exit-once":
		if first("exit") {
			os.Exit(3)
		}
	case "break":
		if first("break") && first("broken") {
			os.Exit(3)
		}
	case "shrink":
		if first("shrink") && first("shrunk") {
			os.Exit(3)
		}
	case "hang":
		time.Sleep(time.Hour)
	case "hang-once":
		if first("hang") {
			time.Sleep(time.Hour)
		}
	case "wait", "wait-fail":
		for !exists("open") {
			time.Sleep(5 * time.Millisecond)
		}
		if order == "wait-fail" {
			return nil, errors.New("told to fail")
		}
	case "spawn":
		child := exec.Command("/bin/sleep", "600")
		child.Stdout = os.Stdout
		if err := child.Start(); err != nil {
			return nil, err
		}
		note("start %d", child.Process.Pid)
	case "panic":
		panic("told to panic")
	case "fail":
		return nil, errors.New("told to fail")
	case "retry":
		if first(fmt.Sprint("retry-", r.Partition, "-", r.Offset)) {
			return nil, plugins.Retry(errors.New("told to retry"))
		}
	case "drop":
		return nil, nil
	case "twice":
		return records{r, {Value: []byte("again")}}, nil
	case "nil":
		r.Value = nil
	case "empty":
		r.Value = []byte{}
	case "json":
		r.Value, r.Format = []byte(`{"a":1}`), plugins.JSON
	case "xml":
		r.Format = "xml"
	}
	return records{r}, nil
}

func describe(_ context.Context, r *plugins.Record) (records, error) {
	return records{r}, r.SetJSON(map[string]any{
		"record": fmt.Sprintf("%s %s %s %s %q %d %+v", r.Key, r.KeyFormat, r.Value, r.Format, r.Headers, r.Timestamp.UnixMilli(), r.Place),
		"config": config,
		"env":    os.Getenv("LISTED") + "," + os.Getenv("PATH"),
	})
}

func upper(_ context.Context, r *plugins.Record) (records, error) {
	r.Value = bytes.ToUpper(r.Value)
	return records{r}, nil
}

func batch(_ context.Context, all records) ([]plugins.Result, error) {
	for _, r := range all {
		if string(r.Value) == "panic" {
			panic("told to panic")
		}
		r.Value = append(r.Value, '!')
	}
	return nil, nil
}

func mask(_ context.Context, r *plugins.Record) (records, error) {
	switch {
	case bytes.HasPrefix(r.Value, []byte("error")):
		return nil, fmt.Errorf("cannot mask %s", r.Value)
	case bytes.HasPrefix(r.Value, []byte("panic")):
		panic(string(r.Value))
	case bytes.HasPrefix(r.Value, []byte("exit")):
		os.Exit(3)
	}
	r.SetText("***")
	return records{r}, nil
}

func outcome(_ context.Context, o plugins.Outcome) error {
	if exists("slow") {
		time.Sleep(5 * time.Millisecond)
	}
	if o.Err != nil {
		note("outcome %d %s failed", o.Record.Offset, o.Record.Target)
		return errors.New("told of a failure")
	}
	return note("outcome %d %s at %d %d", o.Record.Offset, o.Record.Target, o.Partition, o.Offset)
}

func note(format string, args ...any) error {
	journal, err := os.OpenFile("journal", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer journal.Close()
	_, err = fmt.Fprintf(journal, format+"\n", args...)
	return err
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// first is true once for each name, over all processes.
func first(name string) bool { return os.Mkdir(name, 0o777) == nil }

// An invalidServer is served without the SDK, given any argument. It counts a record that it does not return.
type invalidServer struct {
	protocol.UnimplementedPluginServer
}

func (invalidServer) Configure(context.Context, *protocol.ConfigureRequest) (*protocol.ConfigureResponse, error) {
	return &protocol.ConfigureResponse{Handlers: []string{"obey"}}, note("start %d", os.Getpid())
}

func (invalidServer) Handle(context.Context, *protocol.HandleRequest) (*protocol.HandleResponse, error) {
	return &protocol.HandleResponse{Results: []int32{1}}, nil
}
