# Visits to a site, with each visitor's plan from a topic of users:
#
#   go run ./cmd/pipectl run examples/time/sessions.yaml
#
# A visit ends after 30 minutes without a click. The clicks come from a file
# here; with a kafka source the steps stay the same.

name: visits
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - file: {paths: clicks.jsonl}
steps:
  - aggregate:
      by: value.user
      window: {session: 30m, grace: 1m, time: value.at}
      value:
        clicks: count()
        landing: first(value.page)
  - lookup: {topic: visits-users, key: key, into: value.user}
  - map:
      user: key
      plan: value.user.plan ?? "none"
      from: meta.window_start
      to: meta.window_end
      clicks: value.clicks
      landing: value.landing
sinks:
  - stdout: {}
tests:
  - name: a click between two visits joins them
    replies:
      lookup: [{key: u1, value: {plan: team}}]
    input:
      - value: {user: u1, at: "2026-01-31T10:00:00Z", page: /pricing}
      - value: {user: u1, at: "2026-01-31T09:00:00Z", page: /}
      - value: {user: u1, at: "2026-01-31T09:30:00Z", page: /docs}
    expect:
      - value: {user: u1, plan: team, from: "2026-01-31T09:00:00Z", to: "2026-01-31T10:00:00Z", clicks: 3, landing: /}
---
# Fills the table. The lookup waits for it.
name: visits-users
kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true
sources:
  - generate:
      count: 2
      key: '"u" + string(index + 1)'
      value:
        plan: '["team", "free"][index]'
sinks:
  - kafka: {topic: visits-users}
