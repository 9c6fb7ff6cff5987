sources:
  - file: {paths: orders.jsonl}
sinks:
  - sql:
      url: ${DATABASE_URL}
      table: orders
      columns:
        id: value.id
        ts: value.ts
        status: value.status
        email: value.user.email
        sku: value.sku
        qty: value.qty
        price: value.price
        note: value.note
