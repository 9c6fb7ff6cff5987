sources:
  - file: {paths: "${IN}"}
steps:
  - filter: value.status == "paid"
  - map:
      id: value.id
      user: value.user.id
      country: upper(value.user.country)
      total: value.qty * value.price
sinks:
  - file: {path: "${OUT}"}
