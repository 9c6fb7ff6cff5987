"""Turns Python functions into steps, sinks and interceptors of pipectl.

A plugin is a program that calls serve:

    from pipectl import Plugin, Record, serve

    def upper(record: Record) -> list[Record]:
        record.text = record.text.upper()
        return [record]

    if __name__ == "__main__":
        serve(Plugin(handlers={"upper": upper}))

A handler is a plain function, so a test calls it with a Record of its own.
What a plugin prints goes to pipectl's log.
"""

from ._plugin import BatchHandler, Handler, Interceptor, Outcome, Plugin, Result, Retry
from ._record import JSON, TEXT, Header, Place, Record
from ._serve import serve

__all__ = [
    "JSON",
    "TEXT",
    "BatchHandler",
    "Handler",
    "Header",
    "Interceptor",
    "Outcome",
    "Place",
    "Plugin",
    "Record",
    "Result",
    "Retry",
    "serve",
]
