"""The plugin's process: go-plugin's handshake, its gRPC server and its end."""

import io
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn
from urllib.parse import quote

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from ._generated import plugin_pb2 as pb
from ._plugin import Plugin
from ._response import MAX_MESSAGE_SIZE
from ._service import Service

_HANDSHAKE_VERSION, _PROTOCOL_VERSION = 1, 1

_MAX_THREADS = 4096
"""Threads start on demand. The host limits its calls, and one that waited here would look like a hang."""

_HOST_CHECK_SECONDS = 0.5


def serve(plugin: Plugin) -> NoReturn:
    """Answers the pipectl that started this program, which ends it in time.

    Neither atexit nor `finally` runs then: clean up in Plugin.stop. Call this on the main thread.
    """
    if not os.environ.get("PIPECTL_PLUGIN"):
        print(
            "This program is a plugin of pipectl. Name it as a command under plugins: in a pipeline, and run that.",
            file=sys.stderr,
        )
        sys.exit(2)
    host = os.getppid()
    # A service manager signals every process at once, and the host still has to
    # drain. Child processes would inherit SIG_IGN.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    # A pipe is buffered in blocks, which would lose the last lines before a crash.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, encoding="utf-8", errors="backslashreplace")

    server = _new_server(Service(plugin))
    address = _listen(server)
    server.start()
    # The program may have pointed sys.stdout elsewhere.
    print(f"{_HANDSHAKE_VERSION}|{_PROTOCOL_VERSION}|{address}|grpc", file=sys.__stdout__, flush=True)

    # The host has its plugins killed when it dies, but cannot on every system.
    while os.getppid() == host:
        time.sleep(_HOST_CHECK_SECONDS)
    os._exit(1)  # sys.exit would wait for a handler that hangs


def _new_server(service: Service) -> grpc.Server:
    server = grpc.server(
        ThreadPoolExecutor(_MAX_THREADS),
        options=[("grpc.max_receive_message_length", MAX_MESSAGE_SIZE), ("grpc.so_reuseport", 0)],
    )
    declared = pb.DESCRIPTOR.services_by_name["Plugin"]
    methods = {
        method.name: grpc.unary_unary_rpc_method_handler(
            getattr(service, method.name.lower()),
            getattr(pb, method.input_type.name).FromString,
            getattr(pb, method.output_type.name).SerializeToString,
        )
        for method in declared.methods
    }
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(declared.full_name, methods)])

    checks = health.HealthServicer()
    checks.set("plugin", health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    return server


def _listen(server: grpc.Server) -> str:
    """Returns the network and the address, in the handshake's format."""
    if sys.platform == "win32":
        return f"tcp|127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    path = os.path.join(os.environ["PLUGIN_UNIX_SOCKET_DIR"], f"plugin{os.getpid()}")
    server.add_insecure_port("unix:" + quote(path))
    return f"unix|{path}"
