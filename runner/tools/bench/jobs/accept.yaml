# Does as little as shows that each job was done.
sources:
  - http:
      listen: ${LISTEN}
steps:
  - map: meta.job_id
sinks:
  - stdout: {}
