"""Running handlers on the records of one request."""

from collections.abc import Mapping
from itertools import groupby, islice
from threading import Event

from ._columns import read_labels, read_records
from ._failure import Misuse, format_message, reject_coroutine
from ._generated import plugin_pb2 as pb
from ._plugin import BatchHandler, Handler, Result, Retry
from ._record import Record
from ._response import ResponseBuilder


class BatchFailed(Exception):
    """Some record of the call is at fault, and the host finds out which by splitting it."""


class Call:
    """One request while it is handled. Once late is set, it responds with what it has."""

    def __init__(self, request: pb.HandleRequest, late: Event) -> None:
        self._request, self._late, self._builder = request, late, ResponseBuilder(request)

    def run(self, handlers: Mapping[str, Handler], batch_handlers: Mapping[str, BatchHandler]) -> pb.HandleResponse:
        records, start = read_records(self._request), 0
        # A run is neighbouring records that have the same handler.
        for name, names in groupby(islice(read_labels(self._request.handlers), len(records))):
            if not self._goes_on():
                break
            run = records[start : (start := start + len(list(names)))]
            if name in batch_handlers:
                self._run_batch(batch_handlers[name], run)
            else:
                self._run_each(handlers[name], run)
        return self._builder.response()

    def _goes_on(self) -> bool:
        return not self._builder.results or not (self._builder.ended or self._late.is_set())

    def _run_each(self, handler: Handler, run: list[Record]) -> None:
        for record in run:
            try:
                self._builder.succeed(handler(record))
            except BaseException as error:  # sys.exit too, which would end only this thread
                self._builder.fail(error)
            if not self._goes_on():
                return

    def _run_batch(self, handler: BatchHandler, run: list[Record]) -> None:
        try:
            results = _results_of(handler, run)
        except BaseException as error:
            self._fail_batch(error, len(run))
            return
        for result in results:
            if self._builder.ended:
                return
            if isinstance(result, BaseException):
                self._builder.fail(result)
                continue
            try:
                self._builder.succeed(result)
            except BaseException as error:
                self._builder.fail(error)

    def _fail_batch(self, error: BaseException, count: int) -> None:
        if isinstance(error, Retry) or count == 1:
            for _ in range(count):
                self._builder.fail(error)
        elif self._builder.results:
            self._builder.ended = True  # what came before it counts, and the run starts the next call
        else:
            raise BatchFailed(format_message(error)) from None


def _results_of(handler: BatchHandler, run: list[Record]) -> list[Result]:
    returned = handler(list(run))  # a copy, which the handler may sort or empty
    reject_coroutine(returned)
    results: list[Result] = [[record] for record in run] if returned is None else list(returned)
    if len(results) != len(run):
        raise Misuse(f"the handler returned {len(results)} results for {len(run)} records")
    return results
