"""A plugin of pipectl. Its SDK is in sdk/."""

from dataclasses import dataclass

from pipectl import Plugin, Record, serve


@dataclass
class Config:
    suffix: str = ""


config = Config()  # filled from pipeline.yaml


def upper(record: Record) -> list[Record]:
    """Returns the records that replace this one. An exception would fail it, and Retry would have it come again."""
    if record.value is not None:  # None is a tombstone
        record.text = record.text.upper() + config.suffix
    return [record]


if __name__ == "__main__":
    serve(Plugin(config=config, handlers={"upper": upper}))
