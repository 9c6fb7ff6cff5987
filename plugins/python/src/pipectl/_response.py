"""Collecting the results of one call."""

from collections.abc import Iterable

from ._columns import Row, to_row, write_records
from ._failure import Misuse, format_message, reject_coroutine
from ._generated import plugin_pb2 as pb
from ._plugin import Retry
from ._record import Record

FAILED, RETRY = -1, -2

MAX_MESSAGE_SIZE = 256 << 20
MAX_RESULT = MAX_MESSAGE_SIZE // 2
"""Bounds what one record may be replaced with."""
FULL_RESPONSE = MAX_MESSAGE_SIZE // 4
"""The size from which a response takes no more results."""


class ResponseBuilder:
    """Takes results in the order of the request's records."""

    def __init__(self, request: pb.HandleRequest) -> None:
        self.results: list[int] = []
        self.ended = False
        """Whether no more records may be tried."""
        self._errors: list[str] = []
        self._rows: list[Row] = []
        self._size = 0
        self._times = list(request.records.timestamps)
        self._discard, self._stop_at_failure = request.discard_records, request.stop_at_failure

    def succeed(self, records: Iterable[Record] | None) -> None:
        """Takes all of the records, or else raises and takes none."""
        if type(records) is not list:
            records = self._iterable(records)
        rows, size, time = [], 0, self._times[len(self.results)]
        # A generator does its work in this loop, so it runs for a sink too.
        for record in records:
            if self._discard:
                continue
            row, row_size = to_row(record, time)
            rows.append(row)
            size += row_size
            if size > MAX_RESULT:
                raise Misuse(f"the handler returned more than {MAX_RESULT >> 20}MiB for one record")
        self.results.append(len(rows))
        self._rows += rows
        self._size += size
        self.ended = self._size >= FULL_RESPONSE

    def _iterable(self, returned: Iterable[Record] | None) -> Iterable[Record]:
        reject_coroutine(returned)
        if returned is None and self._discard:
            return ()
        if not isinstance(returned, Iterable):
            kind = "None" if returned is None else type(returned).__name__
            raise Misuse(f"the handler returned {kind}; return [record] to pass it on, or [] to drop it")
        return returned

    def fail(self, error: BaseException) -> None:
        retry = isinstance(error, Retry)
        self.results.append(RETRY if retry else FAILED)
        self._errors.append(format_message(error))
        self.ended = retry or self._stop_at_failure

    def response(self) -> pb.HandleResponse:
        response = pb.HandleResponse(results=self.results, errors=self._errors)
        write_records(self._rows, response.records)
        return response
