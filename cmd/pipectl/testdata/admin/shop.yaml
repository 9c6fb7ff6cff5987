# What the picture of the admin page shows.
name: orders
kafka: {brokers: embedded}
sources:
  - kafka: {topics: [orders]}
steps:
  - id: paid
    filter: value.status == "paid"
  - switch:
      - when: value.currency == "USD"
        steps:
          - id: to-euros
            set: {value.cents: int(value.cents * 0.9)}
  - id: revenue
    aggregate:
      by: value.country
      value: {orders: count(), cents: sum(value.qty * value.cents)}
sinks:
  - kafka: {topic: revenue}
  - id: big-markets
    when: value.orders > 1000
    discard: {}
dead_letter:
  id: failed
  kafka: {topic: orders.failed}
---
name: shop
kafka: {brokers: embedded}
sources:
  - generate: {value: index, interval: 5ms}
steps:
  - flat_map: 'map(0..(20 + int(abs(value % 3000 - 1500) / 60)), value * 50 + #)'
  - set:
      key: '"order-" + string(value)'
      value: >-
        {status: value % 7 == 0 ? "open" : "paid", country: ["de", "dk", "fr", "us", "it"][value % 5],
        currency: value % 5 == 3 ? "USD" : "EUR", qty: value % 60001 == 60000 ? nil : 1 + value % 3, cents: 499 + value % 17 * 250}
sinks:
  - kafka: {topic: orders}
