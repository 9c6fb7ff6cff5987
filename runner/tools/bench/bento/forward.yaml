http: {enabled: false}
logger: {level: ERROR}
metrics: {none: {}}
input:
  kafka_franz:
    seed_brokers: ["${KAFKA_BROKERS}"]
    topics: ["${IN}"]
    consumer_group: ${NAME}
    commit_period: ${COMMIT_INTERVAL}
    checkpoint_limit: 100000
    batching: {count: 2000, period: 20ms}
output:
  kafka_franz:
    seed_brokers: ["${KAFKA_BROKERS}"]
    topic: ${OUT}
    key: ${! @kafka_key }
    compression: ${COMPRESSION}
    max_in_flight: 64
    max_buffered_records: 200000
