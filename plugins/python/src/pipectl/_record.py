"""A record, as a handler sees it."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Final, NamedTuple

JSON: Final = "json"
TEXT: Final = "text"
"""Any bytes, which expressions read as a string."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


class Header(NamedTuple):
    """A named piece of metadata. Names may repeat, and None is distinct from an empty value."""

    name: str
    value: bytes | None


@dataclass(slots=True, kw_only=True)
class Place:
    """Where a record came from, and where it goes."""

    topic: str = ""
    """Empty, and partition -1, for a record that is not from Kafka."""
    partition: int = -1
    offset: int = -1
    """A Kafka offset, a line number, or the index of a generated record."""
    id: str = ""
    """The same on every replay, so it serves as an idempotency key."""
    target: str = ""
    """The destination, at a sink and its interceptors."""


@dataclass(slots=True, kw_only=True)
class Record(Place):
    """One message. A handler may change it, and keep it.

    The fields of Place are for reading: returned records have those of the handled one.
    """

    key: bytes | None = None
    value: bytes | None = None
    """None is a tombstone. Empty is not None."""
    key_format: str = ""
    format: str = ""
    """How later steps read the value: JSON or TEXT. Empty means the handled record's."""
    headers: list[Header] = field(default_factory=list)
    timestamp_ms: int | None = None
    """Milliseconds since the epoch. None means that of the handled record."""

    @property
    def text(self) -> str:
        """The value as UTF-8, in which other bytes survive as surrogates. Setting it makes the format TEXT."""
        return self._content().decode(errors="surrogateescape")

    @text.setter
    def text(self, text: str) -> None:
        self.value, self.format = text.encode(errors="surrogateescape"), TEXT

    def json(self) -> Any:
        """Decodes the value. To keep changes to the result, give it to set_json."""
        return json.loads(self._content())

    def set_json(self, value: object) -> None:
        """Replaces the value with compact JSON."""
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        # Only a lone surrogate has no UTF-8, and its backslash form is JSON's too.
        self.value, self.format = text.encode(errors="backslashreplace"), JSON

    @property
    def timestamp(self) -> datetime | None:
        """timestamp_ms as a time in UTC. A time that is set must have a zone."""
        return None if self.timestamp_ms is None else _EPOCH + self.timestamp_ms * _MILLISECOND

    @timestamp.setter
    def timestamp(self, time: datetime | None) -> None:
        self.timestamp_ms = None if time is None else (time - _EPOCH) // _MILLISECOND

    def header(self, name: str) -> bytes | None:
        """Returns the value of the last header with that name, or None."""
        return next((value for found, value in reversed(self.headers) if found == name), None)

    def set_header(self, name: str, value: bytes | None) -> None:
        """Replaces all headers of that name with one, at the end."""
        # A copy of the record may share the list.
        self.headers = [*(header for header in self.headers if header[0] != name), Header(name, value)]

    def _content(self) -> bytes:
        if self.value is None:
            raise ValueError("the record is a tombstone: its value is None")
        return self.value
