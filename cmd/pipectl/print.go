package main

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/pipelines/connectors/file"
	"github.com/pipectl/pipectl/runner/admin"
)

// isOnlyClosedOutput reports whether all that went wrong is that the reader of
// the standard output has had enough.
func isOnlyClosedOutput(err error) bool {
	switch wrapper := err.(type) { //nolint:errorlint // This is the walk that errors.Is does, for every leaf.
	case interface{ Unwrap() []error }:
		return !slices.ContainsFunc(wrapper.Unwrap(), func(err error) bool { return !isOnlyClosedOutput(err) })
	case interface{ Unwrap() error }:
		return isOnlyClosedOutput(wrapper.Unwrap())
	default:
		return errors.Is(err, file.ErrOutputClosed)
	}
}

// printOut writes a command's result to the standard output.
func printOut(cmd *cobra.Command, data []byte) error {
	_, err := cmd.OutOrStdout().Write(data)
	switch {
	case err == nil:
		return nil
	case file.IsBrokenPipe(err):
		return file.ErrOutputClosed
	default:
		return fmt.Errorf("cannot write to the standard output: %w", err)
	}
}

// printJSON prints a line for each item.
func printJSON[T any](cmd *cobra.Command, items ...T) error {
	var text bytes.Buffer
	lines := admin.NewEncoder(&text)
	for _, item := range items {
		if err := lines.Encode(item); err != nil {
			return err
		}
	}
	return printOut(cmd, text.Bytes())
}

// alignRows replaces control characters with spaces, so that an untrusted request cannot inject terminal escapes.
func alignRows(rows [][]string) []byte {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.Map(func(r rune) rune {
				if unicode.IsControl(r) {
					return ' '
				}
				return r
			}, cell)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
	return text.Bytes()
}

// logOf returns the log of a command other than run.
func logOf(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}
