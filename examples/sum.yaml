# Keeps a running sum of 4, 5 and 3, through Kafka:
#
#   go run ./cmd/pipectl run examples/sum.yaml --once
#
# The broker is in memory, unless KAFKA_BROKERS names another. There the sum
# lasts, and each run adds 12 to it.

# Feeds a topic. Records with one key stay in order.
name: sum-feed
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - generate:
      key: '"numbers"'
      value: '[4, 5, 3][index]'
      count: 3
sinks:
  - kafka: {topic: sum-numbers}
---
# Sums, exactly once. Without "emit: every", a commit emits only its last sum.
name: sum
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - kafka: {topics: sum-numbers}
steps:
  - aggregate:
      by: '"sum"'
      value: sum(value)
      emit: every
sinks:
  - kafka: {topic: sum-totals}
tests:
  - name: each number brings a new sum
    input: [value: 4, value: 5, value: 3]
    expect:
      - {key: sum, value: 4}
      - {key: sum, value: 9}
      - {key: sum, value: 12}
---
# Prints the sums: 4, 9 and 12.
name: sum-print
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - kafka: {topics: sum-totals}
steps:
  - map: key + " " + string(value)
sinks:
  - stdout: {}
