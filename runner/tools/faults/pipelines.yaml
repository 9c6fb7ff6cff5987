name: forward
guarantee: ${GUARANTEE}
commit_interval: ${COMMIT_INTERVAL}
kafka:
  brokers: ${KAFKA_BROKERS}
sources:
  - kafka:
      topics: forward-in
      session_timeout: ${SESSION_TIMEOUT}
      transaction_timeout: ${TRANSACTION_TIMEOUT}
sinks:
  - kafka: {topic: forward-out}
---
name: wordcount
guarantee: ${GUARANTEE}
commit_interval: ${COMMIT_INTERVAL}
kafka:
  brokers: ${KAFKA_BROKERS}
sources:
  - kafka:
      topics: wordcount-in
      format: text
      session_timeout: ${SESSION_TIMEOUT}
      transaction_timeout: ${TRANSACTION_TIMEOUT}
steps:
  - flat_map: words(value)
  - aggregate:
      by: value
      value: count()
sinks:
  - kafka: {topic: wordcount-out}
---
name: windows
guarantee: ${GUARANTEE}
commit_interval: ${COMMIT_INTERVAL}
kafka:
  brokers: ${KAFKA_BROKERS}
streams:
  second:
    sources:
      - kafka: {topics: windows-second-in}
sources:
  - kafka:
      topics: windows-in
      session_timeout: ${SESSION_TIMEOUT}
      transaction_timeout: ${TRANSACTION_TIMEOUT}
  - stream: second
steps:
  - aggregate:
      window:
        hopping: ${WINDOW_SIZE}
        advance: ${WINDOW_ADVANCE}
        grace: ${WINDOW_GRACE}
        time: value.time
      value:
        count: count()
        sum: sum(value.amount)
  - set:
      value.start: to_epoch_ms(meta.window_start)
sinks:
  - kafka: {topic: windows-out}
