package expression

// metaNames lists the fields of meta in the order in which they are written.
var metaNames = []string{
	"topic", "partition", "offset", "path", "line", "method", "job_id", "window_start", "window_end", "target", "id",
}
