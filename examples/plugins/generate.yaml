# The producer's and the consumer's handlers, with no broker between them. In this directory:
#
#   go build -o plugin . && pipectl run generate.yaml

name: plugin-generate
plugins:
  demo:
    command: [./plugin]
    config: {greeting: hi}
sources:
  - generate: {value: index, count: 3}
steps:
  - plugin: {name: demo, handler: produce}
sinks:
  - plugin: {name: demo, handler: consume}
tests:
  - name: the greeting comes from the config
    input: [value: 7]
    expect: [value: hi 7]
