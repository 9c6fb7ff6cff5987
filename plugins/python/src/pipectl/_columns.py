"""Records to and from the protocol's columns."""

from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from typing import TypeAlias

from ._failure import Misuse
from ._generated import plugin_pb2 as pb
from ._record import Header, Place, Record

Row: TypeAlias = tuple[bytes | None, bytes | None, str, str, int, Sequence[tuple[bytes, bytes | None]]]
"""A returned record's key, value, their formats, timestamp and headers: checked, and safe from later changes."""

_OVERHEAD = 32
"""More than the bytes that a record or a header takes beside its content."""

_INT64 = range(-(1 << 63), 1 << 63)


def read_records(request: pb.HandleRequest) -> list[Record]:
    records = request.records
    headers = map(Header, _texts(records.header_names), _strings(records.header_values))
    rows = zip(
        records.timestamps,
        _strings(records.keys),
        _strings(records.values),
        read_labels(records.key_formats),
        read_labels(records.value_formats),
        records.header_counts or repeat(0),
        _places(request.places),
        strict=False,
    )
    return [
        Record(
            key=key,
            value=value,
            key_format=key_format,
            format=value_format,
            headers=list(islice(headers, count)) if count else [],
            timestamp_ms=time,
            topic=topic,
            partition=partition,
            offset=offset,
            id=identity,
            target=target,
        )
        for time, key, value, key_format, value_format, count, (topic, partition, offset, identity, target) in rows
    ]


def read_places(places: pb.Places) -> Iterator[Place]:
    for topic, partition, offset, identity, target in _places(places):
        yield Place(topic=topic, partition=partition, offset=offset, id=identity, target=target)


def read_labels(labels: pb.Labels) -> Iterator[str]:
    """Yields each row's name, without end if they are all the same."""
    names = list(labels.names) or [""]
    return map(names.__getitem__, labels.indexes) if labels.indexes else repeat(names[0])


def _places(places: pb.Places) -> Iterator[tuple[str, int, int, str, str]]:
    topics, targets = read_labels(places.topics), read_labels(places.targets)
    return zip(topics, places.partitions, places.offsets, _texts(places.ids), targets, strict=False)


def _strings(column: pb.Column) -> Iterator[bytes | None]:
    data, end = column.data, 0
    for length in column.lengths:
        yield None if length < 0 else data[end : (end := end + length)]


def _texts(column: pb.Column) -> Iterator[str]:
    return (text.decode(errors="surrogateescape") if text else "" for text in _strings(column))


def to_row(record: Record, default_time: int) -> tuple[Row, int]:
    """Returns a row and its size. It rejects all that would later fail write_records for the whole batch."""
    if not isinstance(record, Record):
        raise Misuse(f"the handler returned {type(record).__name__} instead of a Record")
    key, value = _content(record.key, "key"), _content(record.value, "value")
    time = default_time if record.timestamp_ms is None else record.timestamp_ms
    if type(time) is not int or time not in _INT64:
        raise Misuse("a record's timestamp_ms takes an int of 64 bits")
    if not (str.isascii(record.key_format) and str.isascii(record.format)):
        raise Misuse("a record's format takes a name such as JSON or TEXT")
    size = _OVERHEAD + len(key or b"") + len(value or b"")
    headers = []
    for name, content in record.headers:
        header = name.encode(errors="surrogateescape"), _content(content, "header value")
        headers.append(header)
        size += _OVERHEAD + len(header[0]) + len(header[1] or b"")
    return (key, value, record.key_format, record.format, time, headers), size


def _content(content: object, what: str) -> bytes | None:
    if content is None or isinstance(content, bytes):
        return content
    if isinstance(content, bytearray | memoryview):
        return bytes(content)
    raise Misuse(f"a record's {what} takes bytes or None, not {type(content).__name__}")


def write_records(rows: Sequence[Row], into: pb.Records) -> None:
    if not rows:
        return
    keys, values, key_formats, value_formats, times, headers = zip(*rows, strict=True)
    _write_strings(keys, into.keys)
    _write_strings(values, into.values)
    _write_labels(key_formats, into.key_formats)
    _write_labels(value_formats, into.value_formats)
    into.timestamps.extend(times)
    if any(headers):
        into.header_counts.extend(map(len, headers))
        _write_strings([name for each in headers for name, _ in each], into.header_names)
        _write_strings([value for each in headers for _, value in each], into.header_values)


def _write_strings(strings: Sequence[bytes | None], into: pb.Column) -> None:
    into.data = b"".join(filter(None, strings))
    into.lengths.extend([-1 if string is None else len(string) for string in strings])


def _write_labels(names: Sequence[str], into: pb.Labels) -> None:
    indexes = {name: i for i, name in enumerate(dict.fromkeys(names))}
    into.names.extend(indexes)
    if len(indexes) > 1:
        into.indexes.extend(map(indexes.__getitem__, names))
