package main

import (
	"reflect"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/schema"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of pipeline files",
		Long: `Print the JSON Schema of pipeline files, with which an editor completes and
checks them. Name it in a file's first line:

  # yaml-language-server: $schema=pipeline.schema.json`,
		Example: "  pipectl schema > pipeline.schema.json",
		Args:    needsNothing,
		RunE: func(cmd *cobra.Command, _ []string) error {
			document, err := buildJSONSchema()
			if err != nil {
				return err
			}
			return printOut(cmd, document)
		},
	}
}

func buildJSONSchema() ([]byte, error) {
	return schema.JSONSchema(reflect.TypeFor[config.Pipeline](), catalog)
}
