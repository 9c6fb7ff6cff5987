package schema

import (
	"fmt"
	"io"
	"log/slog"
)

const redacted = "[redacted]"

// Secret is text that prints, logs and marshals as [redacted], and that errors
// omit of their source line. Convert it to a string to use it.
type Secret string

// String returns [redacted].
func (Secret) String() string { return redacted }

// Format prints [redacted] for every verb.
func (Secret) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, redacted) }

// LogValue logs [redacted].
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText makes JSON and YAML encoders write [redacted].
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }
