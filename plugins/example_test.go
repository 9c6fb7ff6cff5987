package plugins_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/pipectl/pipectl/plugins"
)

// A whole plugin. A pipeline uses it with
//
//	plugins: {acme: {command: [./acme], config: {suffix: "?"}}}
//	steps: [plugin: {name: acme, handler: shout}]
func ExampleServe() {
	config := struct {
		Suffix string `json:"suffix"`
	}{Suffix: "!"}
	plugins.Serve(plugins.Plugin{
		Config: &config,
		Handlers: map[string]plugins.Handler{
			"shout": func(_ context.Context, r *plugins.Record) ([]*plugins.Record, error) {
				r.Value = append(bytes.ToUpper(r.Value), config.Suffix...)
				return []*plugins.Record{r}, nil
			},
		},
	})
}

// A handler is tested by calling it.
func ExampleHandler() {
	var words plugins.Handler = func(_ context.Context, r *plugins.Record) (out []*plugins.Record, err error) {
		for word := range bytes.FieldsSeq(r.Value) {
			out = append(out, &plugins.Record{Key: r.Key, Value: word, Format: plugins.Text})
		}
		return out, nil
	}

	out, _ := words(context.Background(), &plugins.Record{Key: []byte("k"), Value: []byte("to be")})
	for _, r := range out {
		fmt.Printf("%s %s\n", r.Key, r.Value)
	}
	// Output:
	// k to
	// k be
}

func ExampleBatchHandler() {
	var store plugins.BatchHandler = func(_ context.Context, records []*plugins.Record) ([]plugins.Result, error) {
		fmt.Println("one write for", len(records), "records")
		return nil, nil // all of them are taken
	}

	_, _ = store(context.Background(), []*plugins.Record{{}, {}})
	// Output: one write for 2 records
}

func ExampleInterceptor() {
	acknowledged := 0 // an interceptor's functions run one at a time
	count := plugins.Interceptor{
		Outcome: func(_ context.Context, o plugins.Outcome) error {
			if o.Err == nil {
				acknowledged++
			}
			return nil
		},
		Close: func(context.Context) error {
			fmt.Println(acknowledged, "acknowledged")
			return nil
		},
	}

	ctx := context.Background()
	_ = count.Outcome(ctx, plugins.Outcome{Offset: 7})
	_ = count.Outcome(ctx, plugins.Outcome{Err: errors.New("aborted")})
	_ = count.Close(ctx)
	// Output: 1 acknowledged
}

func ExampleRetry() {
	err := fmt.Errorf("storing: %w", plugins.Retry(errors.New("connection refused")))
	fmt.Println(err, plugins.IsRetry(err))
	// Output: storing: connection refused true
}

func ExampleRecord_SetJSON() {
	r := &plugins.Record{Value: []byte("a<b"), Format: plugins.Text}
	_ = r.SetJSON(map[string]string{"text": string(r.Value)})
	fmt.Println(string(r.Value), r.Format)
	// Output: {"text":"a<b"} json
}

func ExampleRecord_SetHeader() {
	r := &plugins.Record{Headers: []plugins.Header{{Name: "by", Value: []byte("a")}, {Name: "by", Value: []byte("b")}}}
	r.SetHeader("by", append(r.Header("by"), '!'))
	fmt.Printf("%s\n", r.Headers)
	// Output: [{by b!}]
}
