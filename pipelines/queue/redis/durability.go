package redis

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/redis/go-redis/v9"
)

// An unsuitableError is a permanent error of the server's version or settings.
type unsuitableError struct{ error }

var errCluster = errors.New("this is a Redis Cluster, which is not supported")

const dataLossHint = "or set queue.accept_data_loss: true"

// checkDurability rejects a server that could lose a job after accepting it.
func checkDurability(ctx context.Context, conn *redis.Conn) error {
	settings := map[string]string{}
	for _, pattern := range []string{"*append*", "maxmemory*"} {
		matches, err := conn.ConfigGet(ctx, pattern).Result()
		if redis.IsPermissionError(err) || redis.HasErrorPrefix(err, "unknown command") {
			break
		} else if err != nil {
			return err
		}
		maps.Copy(settings, matches)
	}
	if settings["appendonly"] == "" {
		return unsuitableError{fmt.Errorf("cannot tell whether Redis would lose acknowledged jobs, since CONFIG GET does not show appendonly; allow that command, %s", dataLossHint)}
	}
	var violations []string
	require := func(name, expected string) {
		if settings[name] != expected {
			violations = append(violations, fmt.Sprintf("%s is %q and must be %q", name, settings[name], expected))
		}
	}
	require("appendonly", "yes")
	require("appendfsync", "always")
	require("no-appendfsync-on-rewrite", "no")
	// Even the volatile policies would do harm: leases and idempotency keys expire too.
	if settings["maxmemory"] != "0" {
		require("maxmemory-policy", "noeviction")
	}
	if len(violations) > 0 {
		return unsuitableError{fmt.Errorf("this Redis could lose acknowledged jobs: %s; change that, %s", strings.Join(violations, ", "), dataLossHint)}
	}
	return nil
}
