# Merges orders and refunds into net revenue for each shop and minute, and also
# prints the large refunds:
#
#   go run ./cmd/pipectl run examples/streams.yaml
#
# Replace each generate with kafka: {topics: ...} to run it on topics.
name: net-revenue
streams:
  # A named chain. Its output goes both to its own sink and to the main chain.
  refunds:
    sources:
      - generate:
          count: 2
          value: {shop: '"web"', amount: '[5, 60][index]', at: 1769860810000 + index * 60000}
        event_time: value.at
    steps:
      - set: {value.amount: -value.amount}
    sinks:
      - id: large-refunds
        when: value.amount <= -50
        stdout: {}
sources:
  - generate:
      count: 4
      value: {shop: '"web"', amount: 40, at: 1769860800000 + index * 30000}
    event_time: value.at
  - stream: refunds
steps:
  # A window closes once the watermarks of both sources have passed it.
  - aggregate:
      by: value.shop
      window: {tumbling: 1m, grace: 0s}
      value: sum(value.amount)
  - map: {shop: key, minute: meta.window_start, net: value}
sinks:
  - stdout: {}
tests:
  - name: a refund reduces the revenue of its own minute
    input:
      - value: {shop: web, amount: 40, at: "2026-01-31T12:00:00Z"}
      - value: {shop: web, amount: 70, at: "2026-01-31T12:01:00Z"}
      - source: refunds
        value: {shop: web, amount: 5, at: "2026-01-31T12:00:10Z"}
    expect:
      - value: {shop: web, minute: "2026-01-31T12:00:00Z", net: 35}
      - value: {shop: web, minute: "2026-01-31T12:01:00Z", net: 70}
  - name: only a large refund is printed
    source: refunds
    input:
      - value: {shop: web, amount: 5, at: 1000}
      - value: {shop: web, amount: 60, at: 2000}
    expect_sinks:
      large-refunds:
        - value: {shop: web, amount: -60, at: 2000}
