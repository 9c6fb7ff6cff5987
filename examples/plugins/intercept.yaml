# An interceptor that wraps each value and counts acknowledgements. In this directory:
#
#   go build -o plugin . && pipectl run intercept.yaml --once
#
# The broker is in memory, unless KAFKA_BROKERS names another.

name: plugin-intercept
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
plugins:
  demo: {command: [./plugin]}
sources:
  - generate: {key: '"ann"', value: '"hello " + string(index)', count: 3}
sinks:
  - kafka: {topic: plugin-wrapped}
    interceptors:
      - plugin: {name: demo, handler: wrap}
      - audit: {}
tests:
  - name: a value is wrapped with its topic, and a tombstone stays one
    input: [value: hello, value: null]
    expect_sinks:
      kafka:
        - value: {topic: plugin-wrapped, value: hello}
        - value: null
---
# Prints what has arrived.
name: plugin-intercept-print
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - kafka: {topics: plugin-wrapped}
sinks:
  - stdout: {}
