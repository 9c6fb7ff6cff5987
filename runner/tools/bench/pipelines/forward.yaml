name: ${NAME}
commit_interval: ${COMMIT_INTERVAL}
kafka:
  brokers: ${KAFKA_BROKERS}
  create_topics: true
  compression: ${COMPRESSION}
sources:
  - kafka:
      topics: ${IN}
sinks:
  - kafka:
      topic: ${OUT}
