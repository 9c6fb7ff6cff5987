# A producer, and a consumer whose handler gets each offset and value. In this directory:
#
#   go build -o plugin . && pipectl run kafka.yaml --once
#
# The broker is in memory, unless KAFKA_BROKERS names another.

name: plugin-producer
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
plugins:
  demo: {command: [./plugin]}
sources:
  - generate: {key: '"ann"', value: index, count: 3}
steps:
  - plugin: {name: demo, handler: produce}
sinks:
  - kafka: {topic: plugin-greetings}
tests:
  - name: a number becomes a greeting, and keeps its key
    input: [{key: ann, value: 7}]
    expect: [{key: ann, value: hello 7}]
---
name: plugin-consumer
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
plugins:
  demo: {command: [./plugin]}
sources:
  - kafka: {topics: plugin-greetings, format: text}
sinks:
  - plugin: {name: demo, handler: consume}
    retry: {attempts: 5}
