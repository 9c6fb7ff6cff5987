package steps

import (
	"context"
	"log/slog"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// Audit logs outcomes.
var Audit = pipelines.DefineStep(pipelines.Doc{
	Name: "audit",
	Text: "An interceptor that logs each outcome: at a sink, where a record was written or why it was not; " +
		"at a source, each committed position. It changes nothing, and logs no content.",
	Example: `sinks:
  - stdout: {}
    interceptors:
      - audit: {}`,
}, func(b *pipelines.Builder, _ *struct{}) (pipelines.Step, error) {
	if !b.Interceptor {
		return nil, b.Node.Errorf("audit is told outcomes, so it belongs under the interceptors of a source or a sink")
	}
	return &audit{id: b.ID}, nil
})

type audit struct {
	id  string
	log *slog.Logger
}

func (a *audit) Start(_ context.Context, env *pipelines.Env) error {
	a.log = env.Log.With("step", a.id)
	return nil
}

func (*audit) Stop(context.Context, pipelines.StopReason) error { return nil }

func (*audit) Bind(_ *pipelines.Worker, next pipelines.Emit) pipelines.Apply {
	return func(r *record.Record) error {
		next(r)
		return nil
	}
}

func (a *audit) Observe(ctx context.Context, outcomes []pipelines.Outcome) error {
	for _, o := range outcomes {
		attrs := []slog.Attr{slog.String("record", o.Location()), slog.String("target", o.Target)}
		if o.Err != nil {
			a.log.LogAttrs(ctx, slog.LevelWarn, "not acknowledged", append(attrs, slog.Any("cause", o.Err))...)
			continue
		}
		if o.Metadata.Partition >= 0 {
			attrs = append(attrs, slog.Int("partition", int(o.Metadata.Partition)))
		}
		if o.Metadata.Offset >= 0 {
			attrs = append(attrs, slog.Int64("offset", o.Metadata.Offset))
		}
		a.log.LogAttrs(ctx, slog.LevelInfo, "acknowledged", attrs...)
	}
	return nil
}
