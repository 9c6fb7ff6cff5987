name: ${NAME}
commit_interval: ${COMMIT_INTERVAL}
kafka:
  brokers: ${KAFKA_BROKERS}
  create_topics: true
  compression: ${COMPRESSION}
sources:
  - kafka:
      topics: ${IN}
      format: text
steps:
  - flat_map: words(value)
  - aggregate:
      by: value
      value: count()
sinks:
  - kafka:
      topic: ${OUT}
