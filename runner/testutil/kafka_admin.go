package testutil

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"
)

// ForwardingPipeline copies the input topic to the output topic.
const ForwardingPipeline = `
sources: [kafka: {topics: IN}]
sinks: [kafka: {topic: OUT}]
`

// FormatRange returns the integers in [from, to) as text.
func FormatRange(from, to int) (numbers []string) {
	for n := from; n < to; n++ {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return numbers
}

// GetInternalTopic takes shuffle, changelog or positions, and returns that topic of an aggregate without an id.
func (k *Kafka) GetInternalTopic(kind string) string { return k.Group + "-aggregate-" + kind }

// GetTopicConfig returns "" if the config cannot be read.
func (k *Kafka) GetTopicConfig(topic, name string) string {
	described, _ := k.Admin.DescribeTopicConfigs(k.Context(), topic)
	for _, resource := range described {
		if i := slices.IndexFunc(resource.Configs, func(c kadm.Config) bool { return c.Key == name }); i >= 0 {
			return resource.Configs[i].MaybeValue()
		}
	}
	return ""
}

func (k *Kafka) SetTopicConfig(topic, name, value string) {
	k.Helper()
	altered, err := k.Admin.AlterTopicConfigs(k.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, topic)
	RequireNoError(k.T, err)
	RequireNoError(k.T, altered[0].Err)
	WaitUntil(k.T, name+" is set", func() bool { return k.GetTopicConfig(topic, name) == value })
}

func (k *Kafka) DeleteTopic(topic string) {
	k.Helper()
	_, err := k.Admin.DeleteTopic(k.Context(), topic)
	RequireNoError(k.T, err)
	WaitUntil(k.T, topic+" is deleted", func() bool {
		topics, err := k.Admin.ListTopics(k.Context())
		return err == nil && !topics.Has(topic)
	})
}

// WritePipelineWithSection is WritePipeline with section as the content of the kafka section.
func (k *Kafka) WritePipelineWithSection(section, yaml string) string {
	path := k.WritePipeline(yaml)
	text := strings.Replace(ReadText(k.T, path), "brokers: '"+k.Brokers+"'", section, 1)
	RequireNoError(k.T, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// RunCommand runs pipectl with input, and returns its output and its log.
func (k *Kafka) RunCommand(status int, input string, args ...string) (output, log string) {
	k.Helper()
	p := Start(k.T, args...)
	_, _ = io.WriteString(p.Input, input) // it may have exited already
	RequireNoError(k.T, p.Input.Close())
	printed, err := io.ReadAll(p.Output)
	RequireNoError(k.T, err)
	return string(printed), k.WaitForExit(p, status)
}

// StartLogged starts pipectl, and returns a function that waits for text in its output or log.
func (k *Kafka) StartLogged(args ...string) (p *Process, waitForLog func(text string)) {
	k.Helper()
	log, err := os.Create(filepath.Join(k.TempDir(), "log"))
	RequireNoError(k.T, err)
	defer log.Close()
	p = &Process{Cmd: exec.CommandContext(k.Context(), Binary(k.T), args...)}
	p.Stdout, p.Stderr = log, log
	RequireNoError(k.T, p.Start())
	k.Cleanup(func() {
		if _ = p.Wait(); k.Failed() {
			k.Log(ReadText(k.T, log.Name()))
		}
	})
	return p, func(text string) {
		k.Helper()
		WaitUntil(k.T, "the log says "+text, func() bool { return strings.Contains(ReadText(k.T, log.Name()), text) })
	}
}

// Terminate sends SIGTERM, and expects a clean exit.
func (k *Kafka) Terminate(p *Process) {
	k.Helper()
	p.SendSignal(k.T, syscall.SIGTERM)
	k.WaitForExit(p, StatusOK)
}
