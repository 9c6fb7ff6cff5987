package admin

import (
	"context"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pipectl/pipectl/pipelines/metrics"
	"github.com/pipectl/pipectl/runner/stats"
)

func (s *Server) metricsHandler() http.Handler {
	own := collector{s, map[*metrics.Metric]*prometheus.Desc{}}
	for _, m := range metrics.All {
		own.descriptions[m] = prometheus.NewDesc("pipectl_"+m.Name, m.Help, append([]string{"pipeline"}, m.Labels...), nil)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(own, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type collector struct {
	server       *Server
	descriptions map[*metrics.Metric]*prometheus.Desc
}

func (c collector) Describe(out chan<- *prometheus.Desc) {
	for _, description := range c.descriptions {
		out <- description
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for i, samples := range c.server.measure(context.Background()) {
		for _, s := range samples {
			kind := prometheus.GaugeValue
			if s.IsCounter() {
				kind = prometheus.CounterValue
			}
			out <- prometheus.MustNewConstMetric(c.descriptions[s.Metric], kind, s.Number, append([]string{c.server.Pipelines[i].Name}, s.Values...)...)
		}
	}
}

// measure collects from all pipelines concurrently, so that their latencies do not add up.
func (s *Server) measure(ctx context.Context) []stats.Samples {
	all := make([]stats.Samples, len(s.Pipelines))
	var asking sync.WaitGroup
	for i, p := range s.Pipelines {
		asking.Go(func() { all[i] = p.Measure(ctx) })
	}
	asking.Wait()
	return all
}
