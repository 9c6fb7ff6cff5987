"""Requests and responses, as the host makes and reads them."""

from pipectl._generated import plugin_pb2 as pb


def column(*strings: bytes | None) -> pb.Column:
    return pb.Column(data=b"".join(s or b"" for s in strings), lengths=[-1 if s is None else len(s) for s in strings])


def places(count: int) -> pb.Places:
    return pb.Places(
        topics=pb.Labels(names=["t"]),
        partitions=[2] * count,
        offsets=range(count),
        ids=column(*(b"id%d" % i for i in range(count))),
    )


def request(handler: str, *values: bytes | None) -> pb.HandleRequest:
    count = len(values)
    records = pb.Records(keys=column(*[None] * count), values=column(*values), timestamps=range(1000, 1000 + count))
    return pb.HandleRequest(records=records, places=places(count), handlers=pb.Labels(names=[handler]))
