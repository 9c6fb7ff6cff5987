from collections.abc import Iterator
from threading import Event
from typing import Any

import pytest
from sample_plugin import obey, obey_all
from wire import column, request

from pipectl import Header, Record, Retry, _response
from pipectl._call import BatchFailed, Call
from pipectl._generated import plugin_pb2 as pb


def run(
    asked: pb.HandleRequest, each: Any = obey, batch: Any = obey_all, late: Event | None = None
) -> pb.HandleResponse:
    return Call(asked, late or Event()).run({"each": each}, {"batch": batch})


def test_results_follow_the_records_until_a_retry() -> None:
    response = run(request("each", b"a", b"raise", b"drop", b"exit", b"twice", b"retry", b"z"))
    assert response.results == [1, -1, 0, -1, 2, -2]
    assert response.records.values == column(b"a", b"twice", b"twice")
    assert response.errors[0].startswith("ValueError at sample_plugin.py:")
    assert response.errors[2] == "later"


def test_nothing_is_tried_after_a_failure_if_the_host_says_so() -> None:
    asked = request("each", b"a", b"raise", b"z")
    asked.stop_at_failure = True
    assert run(asked).results == [1, -1]


def test_a_late_call_still_tries_one_record() -> None:
    late = Event()
    late.set()
    assert run(request("each", b"a", b"b"), late=late).results == [1]


@pytest.mark.parametrize("handler", ["each", "batch"])
def test_untouched_records_return_as_they_came(handler: str) -> None:
    asked = request(handler, None, b"", b"\xff")
    asked.records.MergeFrom(
        pb.Records(
            key_formats=pb.Labels(names=["text"]),
            value_formats=pb.Labels(names=["json", "text"], indexes=[0, 1, 0]),
            header_counts=[2, 0, 1],
            header_names=column(b"h", b"h", b"\xfe"),
            header_values=column(None, b"", b"v"),
        )
    )
    assert run(asked, batch=lambda _: None).records == asked.records


def test_a_handler_sees_the_place_and_new_records_inherit_the_time() -> None:
    def describe(r: Record) -> Iterator[Record]:
        yield Record(value=f"{r.topic} {r.partition} {r.offset} {r.id}".encode())

    records = run(request("each", b"a", b"b"), describe).records
    assert records.values == column(b"t 2 0 id0", b"t 2 1 id1")
    assert records.timestamps == [1000, 1001]


async def never_awaited(_: object) -> None:
    pass


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda r: None, "returned None"),
        (lambda r: r, "returned Record; return [record]"),
        (lambda r: [r, b"x"], "bytes instead of a Record"),
        (lambda r: [Record(value="text")], "value takes bytes or None, not str"),  # type: ignore[arg-type]
        (lambda r: [Record(headers=[Header("h", 1)])], "header value takes bytes"),  # type: ignore[arg-type]
        (lambda r: [Record(timestamp_ms=1 << 63)], "64 bits"),
        (lambda r: [Record(format="\ud800")], "format takes a name"),
        (lambda r: iter(lambda: Record(value=bytes(100)), None), "returned more than"),
        (never_awaited, "is async"),
    ],
)
def test_a_bad_result_fails_only_its_record(wrong: Any, message: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_response, "MAX_RESULT", 1000)
    response = run(request("each", b"a", b"b", b"c"), lambda r: wrong(r) if r.offset == 1 else [r])
    assert response.results == [1, -1, 1]
    assert response.records.values == column(b"a", b"c")
    assert message in response.errors[0]


def test_a_sink_may_return_none_but_its_work_must_run() -> None:
    asked = request("each", b"a", b"raise")
    asked.discard_records = True
    assert run(asked, lambda _: None).results == [0, 0]
    assert run(asked, lambda r: (out for each in [r] for out in obey(each))).results == [0, -1]
    assert run(asked, never_awaited).results == [-1, -1]


def test_a_full_response_takes_no_more(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_response, "FULL_RESPONSE", 1000)
    assert run(request("batch", *[bytes(600)] * 3)).results == [1, 1]


def test_a_batch_has_a_result_for_each_record() -> None:
    asked = request("batch", b"a", b"b", b"c", b"d")
    assert run(asked, batch=lambda rs: [rs[:1], KeyError(), Retry(), []]).results == [1, -1, -2]
    with pytest.raises(BatchFailed, match="1 results for 4 records"):
        run(asked, batch=lambda _: [[]])


def test_a_batch_that_raises() -> None:
    assert run(request("batch", b"a", b"retry")).results == [-2, -2]
    assert run(request("batch", b"raise")).results == [-1]
    with pytest.raises(BatchFailed, match="as asked"):
        run(request("batch", b"a", b"raise"))


def test_records_before_a_failed_batch_count() -> None:
    asked = request("", b"a", b"b", b"raise")
    asked.handlers.CopyFrom(pb.Labels(names=["each", "batch"], indexes=[0, 1, 1]))
    assert run(asked).results == [1]
