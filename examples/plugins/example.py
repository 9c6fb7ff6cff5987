"""The Go plugin beside this file, in Python. docs/plugins.md is their guide."""

from dataclasses import dataclass

from pipectl import Interceptor, Outcome, Plugin, Record, serve


@dataclass
class Config:
    greeting: str = "hello"


config = Config()


def produce(record: Record) -> list[Record]:
    record.text = f"{config.greeting} {record.text}"
    return [record]


def consume(record: Record) -> None:
    if not record.value:
        raise ValueError("the value is empty")
    print(f"offset {record.offset}: {record.text}")


class Wrapper(Interceptor):
    """Wraps each value with its topic, and counts acknowledgements."""

    acknowledged = failed = 0

    def record(self, record: Record) -> list[Record]:
        if record.value is not None:  # a tombstone must stay one
            record.set_json({"topic": record.target, "value": record.text})
        return [record]

    def outcome(self, outcome: Outcome) -> None:
        if outcome.error is None:
            self.acknowledged += 1
        else:
            self.failed += 1

    def close(self) -> None:
        print(f"{self.acknowledged} acknowledged, {self.failed} failed")


if __name__ == "__main__":
    serve(Plugin(config=config, handlers={"produce": produce, "consume": consume}, interceptors={"wrap": Wrapper()}))
