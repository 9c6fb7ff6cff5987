package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/pipelines/config"
)

var (
	//go:embed starter/lines.yaml.in
	linesStarter string
	//go:embed starter/kafka.yaml.in
	kafkaStarter string
)

const (
	schemaFile  = "pipeline.schema.json"
	sampleOrder = `'{"status":"paid","country":"de","qty":3,"price":2.5}'`
)

func newNewPipelineCommand() *cobra.Command {
	var kafka bool
	cmd := &cobra.Command{
		Use:   "pipeline NAME",
		Short: "Write a pipeline with a test",
		Long: `Write NAME.yaml: a pipeline from standard input to standard output, with a test.
Beside it goes ` + schemaFile + `, with which an editor completes and checks it.
NAME may start with a directory. No file is ever overwritten.`,
		Args: requireName,
		RunE: func(cmd *cobra.Command, args []string) error {
			path, name := args[0], filepath.Base(args[0])
			if extension := filepath.Ext(name); slices.Contains(yamlExtensions, strings.TrimPrefix(extension, ".")) {
				name = strings.TrimSuffix(name, extension)
			} else {
				path = filepath.Clean(path) + ".yaml"
			}
			if !config.ValidName(name) {
				return badInputError{fmt.Errorf("%q will not do: a pipeline's name %s", name, config.NameRule)}
			}
			starter, tryIt := linesStarter, "echo "+sampleOrder+" | pipectl run FILE"
			if kafka {
				starter, tryIt = kafkaStarter, "pipectl broker  # and in another terminal:\n  echo "+sampleOrder+" | pipectl produce orders --create\n"+
					"  pipectl run FILE --once\n  pipectl state FILE"
			}
			if err := writePipeline(path, name, starter); err != nil {
				return err
			}
			next := strings.ReplaceAll("pipectl test FILE\n  "+tryIt, "FILE", quoteShellPath(path))
			return printOut(cmd, fmt.Appendf(nil, "Wrote %s. Next:\n\n  %s\n", path, next))
		},
	}
	cmd.Flags().BoolVar(&kafka, "kafka", false, "write one that keeps totals from a Kafka topic instead")
	return cmd
}

func requireName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("new %s needs one name", cmd.Name())
	}
	return nil
}

func writePipeline(path, name, starter string) error {
	if strings.EqualFold(name, "null") {
		name = strconv.Quote(name)
	}
	document, err := buildJSONSchema()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	err = writeNew(path, fmt.Appendf(nil, "# yaml-language-server: $schema=%s\nname: %s\n%s", schemaFile, name, starter))
	if errors.Is(err, fs.ErrExist) {
		return badInputError{fmt.Errorf("%s exists already", path)}
	} else if err != nil {
		return err
	}
	if err := writeNew(filepath.Join(filepath.Dir(path), schemaFile), document); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func writeNew(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
