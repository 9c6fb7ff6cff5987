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
      # No partition may count as idle while the next input is being loaded.
      window: {tumbling: 5m, grace: 10s, idle: 1h}
      value:
        orders: count()
        qty: sum(value.qty)
  - set:
      value.start: to_epoch_ms(meta.window_start)
sinks:
  - kafka:
      topic: ${OUT}
