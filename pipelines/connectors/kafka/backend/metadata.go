package backend

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

const (
	// formatName starts an offset's metadata, which a position holds too.
	formatName = "pipectl/1"
	// A partition's watermark is in the metadata of its offset, so that both are committed atomically.
	watermarkLabel = " clock="
	// localFingerprint follows the id of a step whose state is in the local backend.
	localFingerprint = ":local"
)

// FormatLocalMetadata returns the offset metadata for a task on the local backend. It
// keeps this backend from continuing at those offsets with empty state.
func FormatLocalMetadata(task *pipelines.Task) string {
	fields := []string{formatName}
	for _, node := range task.StatefulSteps {
		fields = append(fields, node.ID+localFingerprint)
	}
	return strings.Join(fields, " ")
}

// checkNotLocal rejects offsets that the local backend committed for one of the steps.
func (steps stepList) checkNotLocal(committed kadm.OffsetResponses, topics []string) error {
	for _, topic := range topics {
		for _, offset := range committed[topic] {
			for _, s := range steps {
				if slices.Contains(strings.Fields(offset.Metadata), s.ID+localFingerprint) {
					return s.wrapError(fmt.Errorf("the state is in a state directory, from when the step also had a source outside this cluster; %s", resetHint))
				}
			}
		}
	}
	return nil
}

// formatMetadata returns the fingerprint of each step's state: its signature and its changelog.
func (steps stepList) formatMetadata() string {
	fields := []string{formatName}
	for _, s := range steps {
		fields = append(fields, s.ID+":"+s.hashSignature()+":"+s.changelogInfo.ID.String())
	}
	return strings.Join(fields, " ")
}

// checkMetadata rejects an offset that belongs to other state than the steps have.
func (steps stepList) checkMetadata(metadata string) error {
	for _, s := range steps {
		if err := s.checkFingerprint(metadata); err != nil {
			return pipelines.Fatal(s.wrapError(err))
		}
	}
	return nil
}

func (s *step) hashSignature() string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(s.spec.Signature)))
}

func (s *step) checkFingerprint(metadata string) error {
	for field := range strings.FieldsSeq(metadata) {
		switch parts := strings.Split(field, ":"); {
		case len(parts) != 3 || parts[0] != s.ID:
		case parts[1] != s.hashSignature():
			return fmt.Errorf("the stored state has other fields, functions or windows; %s", resetHint)
		case s.changelogInfo.ID.DiffersFromStored(parts[2]):
			return newDeletedTopicError(s.changelogTopic)
		}
	}
	return nil
}

func newDeletedTopicError(topic string) error {
	return fmt.Errorf("topic %s was deleted, and state with it; start over with `pipectl reset`", topic)
}

// appendWatermark returns metadata unchanged if w is nil.
func appendWatermark(metadata string, w *record.Watermark) string {
	if w == nil {
		return metadata
	}
	return fmt.Sprintf("%s%s%d,%d,%t", metadata, watermarkLabel, w.Time, w.LastRecordTime, w.Idle)
}

// parseWatermark returns a new watermark if metadata has none.
func parseWatermark(metadata string) *record.Watermark {
	var w record.Watermark
	_, stored, _ := strings.Cut(metadata, watermarkLabel)
	if _, err := fmt.Sscanf(stored, "%d,%d,%t", &w.Time, &w.LastRecordTime, &w.MayBeLate); err != nil {
		return &record.Watermark{Time: record.NoTime}
	}
	return &w
}

// restoreWatermark returns the watermark in the metadata of one of source's offsets. It
// returns a new one unless a step that gets the source's watermarks ran when that was
// committed, since other steps may have gone by another event time.
func restoreWatermark(source *pipelines.Node, metadata string) *record.Watermark {
	usesEventTime := func(n *pipelines.Node) bool { return n.IsStateful() && n.Stateful().Spec().EventTime != nil }
	for _, node := range pipelines.FindDownstream([]*pipelines.Node{source}, usesEventTime) {
		if strings.Contains(metadata, " "+node.ID+":") {
			return parseWatermark(metadata)
		}
	}
	return parseWatermark("")
}
