name: ${NAME}
commit_interval: ${COMMIT_INTERVAL}
kafka:
  brokers: ${KAFKA_BROKERS}
  create_topics: true
  compression: ${COMPRESSION}
sources:
  - kafka:
      topics: ${IN}
steps:
  - aggregate:
      by: value.user.id
      value: sum(value.qty)
sinks:
  - kafka:
      topic: ${OUT}
