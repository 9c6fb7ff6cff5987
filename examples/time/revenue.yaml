# Orders and revenue for each country and minute, by the orders' own time:
#
#   go run ./cmd/pipectl run examples/time/revenue.yaml
#
# It makes up ten seconds of orders for each real one, until you press Ctrl-C.

name: revenue
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - kafka: {topics: revenue-orders}
steps:
  - dedupe: {by: value.id, within: 10m}
  - aggregate:
      by: value.country
      window: {tumbling: 1m, grace: 10s, time: value.at}
      value:
        orders: count()
        revenue: sum(value.total)
  - set:
      value.country: key
      value.minute: meta.window_start
sinks:
  - stdout: {}
tests:
  - name: a minute closes once its grace has passed, and an order counts once
    input:
      - value: {id: 1, at: "2026-01-31T12:00:05Z", country: de, total: 20}
      - value: {id: 1, at: "2026-01-31T12:00:05Z", country: de, total: 20}
      - value: {id: 2, at: "2026-01-31T12:01:09Z", country: de, total: 7}
      - value: {id: 3, at: "2026-01-31T12:00:59Z", country: de, total: 5}
      - value: {id: 4, at: "2026-01-31T12:01:10Z", country: fr, total: 9}
    expect:
      - value: {orders: 2, revenue: 25, country: de, minute: "2026-01-31T12:00:00Z"}
---
name: revenue-feed
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - generate:
      interval: 100ms
      key: string(index)
      value:
        id: index
        at: 1769860800000 + 1000 * index
        country: '["de", "fr", "jp"][index % 3]'
        total: 5 + index % 7
sinks:
  - kafka: {topic: revenue-orders}
