package main

import (
	"os"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/connectors/discard"
	"github.com/pipectl/pipectl/pipelines/connectors/file"
	"github.com/pipectl/pipectl/pipelines/connectors/generate"
	"github.com/pipectl/pipectl/pipelines/connectors/httpclient"
	"github.com/pipectl/pipectl/pipelines/connectors/httpsource"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/lookup"
	"github.com/pipectl/pipectl/pipelines/connectors/smtp"
	"github.com/pipectl/pipectl/pipelines/connectors/sql"
	"github.com/pipectl/pipectl/pipelines/connectors/thrift"
	"github.com/pipectl/pipectl/pipelines/steps"
	"github.com/pipectl/pipectl/pipelines/steps/aggregate"
	"github.com/pipectl/pipectl/pipelines/steps/dedupe"
	"github.com/pipectl/pipectl/plugins/host"
)

// catalog is all that a pipeline file can name, in the order of the reference.
var catalog = pipelines.NewCatalog(
	kafka.Section,
	host.Section,

	kafka.Source,
	file.Source,
	file.Stdin,
	generate.Source,
	httpsource.Source,
	thrift.Source,
	config.StreamSource,

	steps.Filter,
	steps.Map,
	steps.Set,
	steps.Remove,
	steps.FlatMap,
	steps.Switch,
	steps.Log,
	steps.Fail,
	steps.Throttle,
	steps.Audit,
	httpclient.Step,
	host.Step,
	lookup.Step,
	dedupe.Step,
	aggregate.Step,

	kafka.Sink,
	file.Sink,
	file.Stdout,
	discard.Sink,
	sql.Sink,
	httpclient.Sink,
	smtp.Sink,
	host.Sink,
)

var loader = config.Loader{Catalog: catalog, Variable: os.LookupEnv}

// load reads pipeline files, and the directories that hold them.
func load(paths []string) ([]*pipelines.Pipeline, error) {
	all, err := loader.Load(paths...)
	if err != nil {
		return nil, badInputError{err}
	}
	return all, nil
}
