"""Opens a generated client from the arguments PORT PROTOCOL TRANSPORT."""

import sys

from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TBufferedTransport, TFramedTransport


def connect(service):
    port, protocol, transport = sys.argv[1:4]
    stream = {"buffered": TBufferedTransport, "framed": TFramedTransport}[transport](TSocket("127.0.0.1", int(port)))
    stream.open()
    return service.Client({"binary": TBinaryProtocol, "compact": TCompactProtocol}[protocol](stream))
