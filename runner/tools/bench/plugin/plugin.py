"""The benchmark's Python plugin, which does what main.go does."""

from pipectl import Plugin, Record, serve


def wrap(record: Record) -> list[Record]:
    record.value = b'{"order":%b}' % record.value
    return [record]


if __name__ == "__main__":
    serve(Plugin(handlers={"wrap": wrap}))
