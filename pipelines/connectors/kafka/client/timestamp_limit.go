package client

import (
	"math"
)

// The topic configs that concern timestamps.
const (
	TimestampTypeConfig = "message.timestamp.type"
	LogAppendTime       = "LogAppendTime"
	FutureLimitConfig   = "message.timestamp.after.max.ms"
	PastLimitConfig     = "message.timestamp.before.max.ms"
)

// UnlimitedMillis is no limit on a timestamp's distance from now.
const UnlimitedMillis = math.MaxInt64 / 2

// A TimestampLimit is a number of milliseconds, and the topic config that sets it.
type TimestampLimit struct {
	Millis int64
	Config string
}

// GetTimestampLimit returns the limit of config, or else the symmetric limit that
// is the only one before Kafka 3.6 and the fallback until 4.0.
func (t *TopicInfo) GetTimestampLimit(config string) TimestampLimit {
	for _, name := range []string{config, "message.timestamp.difference.max.ms"} {
		if millis := t.GetIntConfig(name, math.MaxInt64); millis < math.MaxInt64 && t.Configs[TimestampTypeConfig] != LogAppendTime {
			return TimestampLimit{min(millis, UnlimitedMillis), name}
		}
	}
	return TimestampLimit{Millis: UnlimitedMillis}
}

func (t *TopicInfo) hasTimestampLimit() bool {
	return t.GetTimestampLimit(FutureLimitConfig).Config != "" || t.GetTimestampLimit(PastLimitConfig).Config != ""
}
