# Answers a Thrift call at once, then fetches the URL and stores the article in a table.
# docs/thrift.md walks through it.
name: ${NAME:-articles}
sources:
  - thrift:
      listen: ${LISTEN:-127.0.0.1:9090}
      idl: jobs.thrift
      service: Jobs
steps:
  - switch:
      - when: meta.method == "fetch"
        steps:
          - http:
              url: "{{ value.url }}"
              allow_hosts: ${ALLOW_HOSTS:-127.0.0.1}
              into: value.article
              concurrency: 64
      - when: meta.method == "notify"
        steps:
          - log: "a message for user {{ value.userId }}"
sinks:
  - when: meta.method == "fetch"
    sql:
      url: ${DATABASE_URL:-sqlite:articles.db}
      init: CREATE TABLE IF NOT EXISTS articles (job VARCHAR(64) PRIMARY KEY, url TEXT, title TEXT, content TEXT)
      table: articles
      # A job may run twice after a crash. With its id as the key it still ends as one row.
      primary_key: [job]
      columns:
        job: meta.job_id
        url: value.url
        title: value.article.title
        content: value.article.content
tests:
  - name: only a fetch reaches the table, with its article
    input:
      - {meta: {method: fetch}, value: {url: "http://127.0.0.1/news/1"}}
      - {meta: {method: notify}, value: {userId: 7}}
    replies:
      http:
        - {url: /news/1, value: {title: Hello, content: World}}
    expect_sinks:
      sql:
        - value: {url: "http://127.0.0.1/news/1", article: {title: Hello, content: World}}
  - name: a missing page fails the job
    input:
      - {meta: {method: fetch}, value: {url: "http://127.0.0.1/gone"}}
    replies:
      http: {status: 404}
    expect_error: 404 Not Found
