# Calls a slow service for each job.
sources:
  - http:
      listen: ${LISTEN}
steps:
  - http:
      url: ${SERVICE}
      concurrency: ${CONCURRENCY}
  - map: meta.job_id
sinks:
  - stdout: {}
