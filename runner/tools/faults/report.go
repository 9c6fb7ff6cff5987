//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// formatReport reports the recovery times, and the result that run returned.
func (r *round) formatReport(result error) string {
	var b strings.Builder
	b.WriteString("| Fault | Count | Caught up after, median | Longest |\n|---|--:|--:|--:|\n")
	var all []time.Duration
	for _, k := range kinds {
		b.WriteString(formatRow(k.name, r.recovered[k]))
		all = append(all, r.recovered[k]...)
	}
	b.WriteString(formatRow("**All**", all))

	fmt.Fprintf(&b, "\nSeed %d, %s, session timeout %v: %d records forwarded, %d words counted and %d windows closed in %v.\n",
		r.seed, r.guarantee, r.sessionTimeout, r.forward.Checkpoint().Total, r.wordcount.Checkpoint().Total, r.windows.Closed(), r.took.Round(time.Second))
	if result == nil {
		b.WriteString("Nothing was lost, written twice or out of order, and every total and window is exact.\n")
	} else {
		b.WriteString("FAILED. The table counts only the faults before the failure.\n")
	}
	return b.String()
}

func formatRow(name string, times []time.Duration) string {
	if len(times) == 0 {
		return fmt.Sprintf("| %s | 0 | | |\n", name)
	}
	times = slices.Sorted(slices.Values(times))
	return fmt.Sprintf("| %s | %d | %.1f s | %.1f s |\n", name, len(times), times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
}
