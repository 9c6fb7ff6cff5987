name: ${NAME}
commit_interval: ${COMMIT_INTERVAL}
kafka:
  brokers: ${KAFKA_BROKERS}
  create_topics: true
  compression: ${COMPRESSION}
  schema_registry: {url: "${REGISTRY}"}
sources:
  - kafka:
      topics: ${IN}
      format: ${FORMAT}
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
      format: ${FORMAT}
      schema: {subject: payments}
