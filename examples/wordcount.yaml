# Counts the words of a text, through Kafka:
#
#   go run ./cmd/pipectl run examples/wordcount.yaml --once
#
# The broker is in memory, unless KAFKA_BROKERS names another. There the counts
# last, and each run adds the text to them.

# Loads the text into a topic. Lines with one key stay in order.
name: wordcount-load
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - file: {paths: words.txt}
steps:
  - set: {key: meta.path}
sinks:
  - kafka: {topic: wordcount-lines}
---
# Counts, exactly once. Each commit emits the new count of every word that it saw.
name: wordcount
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - kafka: {topics: wordcount-lines, format: text}
steps:
  - flat_map: words(lower(value))
  - aggregate:
      by: trim(value, ".,:")
      value: count()
sinks:
  - kafka: {topic: wordcount-counts}
tests:
  - name: case and punctuation do not count
    input:
      - value: To be, or not
      - value: to be.
    any_order: true
    expect:
      - {key: to, value: 2}
      - {key: be, value: 2}
      - {key: or, value: 1}
      - {key: not, value: 1}
---
# Prints a line for each word.
name: wordcount-print
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - kafka: {topics: wordcount-counts}
steps:
  - map: key + " " + string(value)
sinks:
  - stdout: {}
