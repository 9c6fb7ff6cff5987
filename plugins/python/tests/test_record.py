from datetime import UTC, datetime

import pytest

from pipectl import JSON, TEXT, Header, Record


def test_text_keeps_any_bytes() -> None:
    record = Record(value=b"a\xff")
    record.text = record.text.upper()
    assert (record.value, record.format) == (b"A\xff", TEXT)


def test_a_tombstone_has_no_text() -> None:
    with pytest.raises(ValueError, match="tombstone"):
        _ = Record().text


def test_json_is_compact_and_valid() -> None:
    record = Record(value='{"id": 9007199254740993, "s": "é\\ud800"}'.encode())
    record.set_json(record.json())
    assert (record.text, record.format) == ('{"id":9007199254740993,"s":"é\\ud800"}', JSON)
    with pytest.raises(ValueError, match="Out of range"):
        record.set_json(float("nan"))


def test_headers() -> None:
    record = Record(headers=[Header("a", b"1"), Header("b", None), Header("a", b"2")])
    assert (record.header("a"), record.header("c")) == (b"2", None)
    record.set_header("a", b"3")
    assert record.headers == [Header("b", None), Header("a", b"3")]


def test_timestamps_are_exact() -> None:
    record = Record()
    record.timestamp = time = datetime(2023, 11, 14, 22, 13, 20, 123000, tzinfo=UTC)
    assert (record.timestamp_ms, record.timestamp) == (1700000000123, time)
