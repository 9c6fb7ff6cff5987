# Requests and errors for each path and hour, from gzipped access logs:
#
#   go run ./cmd/pipectl run examples/time/hits.yaml
#
# From files nothing is late, so the order of the logs does not matter.

sources:
  - file: {paths: access.log*.gz, format: text}
steps:
  - map: words(value)
  - aggregate:
      by: value[6]
      window:
        tumbling: 1h
        grace: 0s
        time: date(value[3] + value[4], "[02/Jan/2006:15:04:05-0700]")
      value:
        requests: count()
        errors: 'sum(int(value[8]) >= 500 ? 1 : 0)'
  - map: {hour: meta.window_start, path: key, requests: value.requests, errors: value.errors}
sinks:
  - stdout: {}
tests:
  - name: a line counts in its hour in UTC
    input:
      - value: 192.0.2.1 - - [31/Jan/2026:13:59:59 +0100] "GET /cart HTTP/1.1" 503 0
    expect:
      - value: {hour: "2026-01-31T12:00:00Z", path: /cart, requests: 1, errors: 1}
