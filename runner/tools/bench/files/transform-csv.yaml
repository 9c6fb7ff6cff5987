sources:
  - file: {paths: "${IN}"}
steps:
  - filter: value.status == "paid"
  - map:
      id: value.id
      user: value.user
      country: upper(value.country)
      total: int(value.qty) * float(value.price)
sinks:
  - file: {path: "${OUT}"}
