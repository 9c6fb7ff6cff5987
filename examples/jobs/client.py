#!/usr/bin/env python3
"""Calls Jobs.fetch and prints the job's id: client.py URL [PORT]

It implements Thrift's binary protocol so that it needs nothing installed.
An application would use the client that `thrift --gen` makes from jobs.thrift.
"""

import socket
import struct
import sys

CALL, REPLY, STRING, STOP = 0x80010001, 0x80010002, 11, b"\0"


def pack(text):
    data = text.encode()
    return struct.pack(">I", len(data)) + data


def read(stream, layout):
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))[0]


def read_text(stream):
    return stream.read(read(stream, ">I")).decode()


def fetch(url, port=9090):
    with socket.create_connection(("127.0.0.1", int(port))) as connection:
        header = struct.pack(">I", CALL) + pack("fetch") + struct.pack(">I", 1)
        connection.sendall(header + struct.pack(">BH", STRING, 1) + pack(url) + STOP)

        stream = connection.makefile("rb")
        kind, _method, _sequence = read(stream, ">I"), read_text(stream), read(stream, ">I")
        # The first field is the result of a reply, or the message of an exception.
        _field, text = stream.read(3), read_text(stream)
        if kind != REPLY:
            sys.exit(text)
        return text


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    print(fetch(*sys.argv[1:]))
