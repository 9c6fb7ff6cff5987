"""A plugin that does what each value says. The tests in cmd/pipectl run it too."""

import time
from dataclasses import dataclass

from pipectl import Plugin, Record, Result, Retry, serve


@dataclass
class Config:
    limit: int = 0


retried: set[str] = set()


def obey(record: Record) -> list[Record]:
    match record.value:
        case b"raise":
            raise ValueError("as asked")
        case b"exit":
            raise SystemExit(3)
        case b"retry":
            raise Retry("later")
        case b"retry once" if record.id not in retried:
            retried.add(record.id)
            raise Retry("later")
        case b"drop":
            return []
        case b"twice":
            return [record, record]
        case b"slow":
            time.sleep(0.01)
    return [record]


def obey_all(records: list[Record]) -> list[Result]:
    return [obey(record) for record in records]


plugin = Plugin(
    config=Config(),
    stop=lambda: print("stopped in good order"),
    handlers={"obey": obey},
    batch_handlers={"obey_all": obey_all},
)

if __name__ == "__main__":
    serve(plugin)
