sources:
  - thrift:
      listen: 127.0.0.1:0
      idl: shop.thrift
      service: Store
      methods: [ping, place, cancel, count, clear, hint]
      reply: 'meta.method == "place" ? {job: meta.job_id, order: value.order} : nil'
steps:
  - map: {job: meta.job_id, method: meta.method, arguments: value}
sinks:
  - stdout: {}
