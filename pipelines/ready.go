package pipelines

import "context"

// A Loading service needs time after its start before records may come. Only
// its own pipeline waits for it.
type Loading interface {
	Service
	// AwaitReady is called before each opening of a source, when every pipeline
	// of the run has started.
	AwaitReady(ctx context.Context) error
}

// AwaitReady waits for the pipeline's [Loading] services.
func (p *Pipeline) AwaitReady(ctx context.Context) error {
	for _, service := range p.Services {
		if loading, ok := service.(Loading); ok {
			if err := loading.AwaitReady(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
