# Copies one Kafka topic to another:
#
#   go run ./cmd/pipectl run examples/forward.yaml --once
#
# The broker is in memory, unless KAFKA_BROKERS names another.

# Feeds a topic. Records with one key stay in order.
name: forward-feed
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - generate:
      key: '"ann"'
      value: '{"order": index + 1}'
      count: 3
steps:
  - set: {headers.shop: '"web"'}
sinks:
  - kafka: {topic: forward-in}
---
# Copies, exactly once: keys, values, headers and timestamps arrive unchanged.
name: forward
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - kafka: {topics: forward-in}
sinks:
  - kafka: {topic: forward-out}
tests:
  - name: records and tombstones arrive unchanged
    input: &records
      - {key: ann, value: {order: 1}, headers: {shop: web}, timestamp: 2024-05-01T12:00:00Z}
      - {key: ann, value: null}
    expect: *records
---
# Prints what has arrived.
name: forward-print
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - kafka: {topics: forward-out}
steps:
  - map:
      topic: meta.topic
      key: key
      shop: headers.shop
      value: value
sinks:
  - stdout: {}
