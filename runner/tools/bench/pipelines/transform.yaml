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
  - filter: value.status == "paid"
  - map:
      id: value.id
      user: value.user.id
      country: upper(value.user.country)
      total: value.qty * value.price
sinks:
  - kafka:
      topic: ${OUT}
