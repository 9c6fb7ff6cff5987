http: {enabled: false}
logger: {level: ERROR}
metrics: {none: {}}
cache_resources:
  - label: carry
    memory: {compaction_interval: "", init_values: {tail: ""}}
input:
  # A message for each line costs more than its mapping, so a message is a chunk,
  # whose unfinished line is carried to the next. The file must end in a newline.
  file: {paths: ["${IN}"], scanner: {chunker: {size: 262144}}}
  processors:
    - branch:
        request_map: root = ""
        processors:
          - cache: {resource: carry, operator: get, key: tail}
        result_map: meta tail = content().string()
    - mapping: |
        let lines = (@tail + content().string()).split("\n")
        meta tail = $lines.index(-1)
        root = $lines.slice(0, -1)
    - cache: {resource: carry, operator: set, key: tail, value: "${! @tail }"}
pipeline:
  processors:
    - mapping: |
        let payments = this.filter(line -> line.contains("\"paid\"")).map_each(line -> line.parse_json().(o -> if o.status == "paid" {
          {"id": o.id, "user": o.user.id, "country": o.user.country.uppercase(), "total": o.qty * o.price}.string()
        } else {
          deleted()
        }))
        root = if $payments.length() > 0 { $payments.join("\n") } else { deleted() }
output:
  file: {path: "${OUT}", codec: lines}
