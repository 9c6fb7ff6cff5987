# Keeps a table in step with a topic of changes. docs/sql.md walks through it.
#
#   pipectl run changes.yaml --once

name: changes-table
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - kafka: {topics: [customers]}
sinks:
  - sql:
      url: ${DATABASE_URL:-sqlite:customers.db}
      init: CREATE TABLE IF NOT EXISTS customers (id BIGINT PRIMARY KEY, name TEXT, city TEXT)
      table: customers
      primary_key: [id]
      columns:
        id: key
        name: value.name
        city: value.city
---
# Stands in for whatever captures the changes. A change with no row becomes a tombstone.
name: changes-feed
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - file: {paths: changes.jsonl}
steps:
  - set:
      key: string(value.id)
      value: value.row
sinks:
  - kafka: {topic: customers}
tests:
  - name: a change with no row becomes a tombstone
    input:
      - value: {id: 2}
    expect:
      - {key: "2", value: null}
