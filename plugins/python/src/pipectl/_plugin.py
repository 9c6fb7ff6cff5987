"""What a plugin's author writes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from ._record import Place, Record


class Retry(Exception):
    """A failure that may pass, such as a lost connection. The record comes again after a wait."""


Handler: TypeAlias = Callable[[Record], Iterable[Record] | None]
"""Returns or yields the records that replace its argument: none, itself, or any number of new ones.

For a sink they are ignored, and returning means that the record is durable. Only there may
a handler return None, so that a forgotten `return` drops nothing.

Any exception but Retry fails this record for good. Its message is logged, so it should not
quote the record.

Handlers may run on several threads at once, but one step never has two records of a key
under way. After a crash a record may come again.
"""

Result: TypeAlias = Iterable[Record] | Exception
"""What a Handler would have returned or raised for one record of a batch."""

BatchHandler: TypeAlias = Callable[[list[Record]], Iterable[Result] | None]
"""A Handler for many records at once.

It returns one result for each, in order, or None to pass them all on as they now are.
The records after a result that is a Retry come again.

Raising Retry has the whole batch tried again. After any other exception the batch comes
again in smaller parts, until the record to blame fails alone.
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """How an attempt to write a record ended, or, at a source, how an attempt to commit did."""

    record: Place = field(default_factory=Place)
    """The position of the record, or at a source of the last one committed."""
    partition: int = -1
    offset: int = -1
    """Where it was written, or at a source the next position to read. -1 if not applicable."""
    error: str | None = None


class Interceptor:
    """Stands at a source or a sink. Override the methods that you need.

    Each use in a pipeline gets its own process, in which its methods
    are called one at a time. If that process dies, a new one is configured.
    """

    def configure(self) -> None:
        """Is called once, after Plugin.start."""

    def record(self, record: Record, /) -> Iterable[Record]:
        """Sees each record on its way, and may change or drop it, as a Handler does."""
        return [record]

    def outcome(self, outcome: Outcome, /) -> None:
        """Receives the result of each attempt. An exception is logged, and stops nothing."""

    def close(self) -> None:
        """Is called once, after the last outcome and before Plugin.stop."""


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """What a program offers. Every field is optional, and no name may be in two of the mappings."""

    config: object = None
    """An instance of a dataclass, which contains the defaults.

    Before any function is called, it is filled from the pipeline's config. Unknown keys,
    and values that do not fit a field's type, are rejected.
    """
    start: Callable[[], object] | None = None
    """Is called once in each process. An exception rejects the config."""
    stop: Callable[[], object] | None = None
    """Is called once in each process that has started, unless it dies first."""

    handlers: Mapping[str, Handler] = field(default_factory=dict)
    batch_handlers: Mapping[str, BatchHandler] = field(default_factory=dict)
    interceptors: Mapping[str, Interceptor] = field(default_factory=dict)

    def names(self) -> Sequence[str]:
        """Lists all that a pipeline can give as `handler`."""
        return [*self.handlers, *self.batch_handlers, *self.interceptors]
