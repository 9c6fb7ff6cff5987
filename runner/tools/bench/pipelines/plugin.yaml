name: ${NAME}
commit_interval: ${COMMIT_INTERVAL}
kafka:
  brokers: ${KAFKA_BROKERS}
  create_topics: true
  compression: ${COMPRESSION}
plugins:
  bench:
    command: ["${PLUGIN}"]
sources:
  - kafka:
      topics: ${IN}
steps:
  - plugin: {name: bench, handler: wrap}
sinks:
  - kafka:
      topic: ${OUT}
