"""A plugin behind the protocol."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import TIMEOUT_MAX, Event, Lock, Timer

import grpc

from . import _config
from ._call import BatchFailed, Call
from ._columns import read_labels, read_places
from ._failure import call_hook, join
from ._generated import plugin_pb2 as pb
from ._plugin import Interceptor, Outcome, Plugin


class Service:
    """Has a method for each call of the protocol. gRPC runs them on many threads."""

    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin
        self._handlers = dict(plugin.handlers)
        self._interceptor: Interceptor | None = None
        self._turn = Lock()
        """Is held during each call to the interceptor."""

    def configure(self, request: pb.ConfigureRequest, _: grpc.ServicerContext) -> pb.ConfigureResponse:
        plugin = self._plugin
        return pb.ConfigureResponse(
            handlers=[*plugin.handlers, *plugin.batch_handlers],
            interceptors=list(plugin.interceptors),
            error=self._check_names()
            or call_hook(_config.fill, plugin.config, request.config)
            or call_hook(plugin.start)
            or self._configure_interceptor(request.interceptor),
        )

    def _check_names(self) -> str:
        repeated = [name for name, count in Counter(self._plugin.names()).items() if count > 1]
        return f'the plugin has two handlers or interceptors named "{repeated[0]}"' if repeated else ""

    def _configure_interceptor(self, name: str) -> str:
        self._interceptor = self._plugin.interceptors.get(name)
        if self._interceptor is None:
            return ""
        self._handlers[name] = self._interceptor.record
        error = call_hook(self._interceptor.configure)
        return error and join(error, call_hook(self._plugin.stop))

    def handle(self, request: pb.HandleRequest, context: grpc.ServicerContext) -> pb.HandleResponse:
        with nullcontext() if self._interceptor is None else self._turn, _lateness(context) as late:
            try:
                return Call(request, late).run(self._handlers, self._plugin.batch_handlers)
            except BatchFailed as failure:
                context.abort(grpc.StatusCode.ABORTED, str(failure))

    def observe(self, request: pb.ObserveRequest, _: grpc.ServicerContext) -> pb.ObserveResponse:
        if self._interceptor is None:
            return pb.ObserveResponse()
        places, errors, first_failure = read_places(request.places), read_labels(request.errors), ""
        with self._turn:
            for place, partition, offset, error in zip(
                places, request.partitions, request.offsets, errors, strict=False
            ):
                outcome = Outcome(record=place, partition=partition, offset=offset, error=error or None)
                failure = call_hook(self._interceptor.outcome, outcome)
                first_failure = first_failure or failure
        return pb.ObserveResponse(error=first_failure)

    def close(self, _request: pb.CloseRequest, _: grpc.ServicerContext) -> pb.CloseResponse:
        with self._turn:
            close = None if self._interceptor is None else self._interceptor.close
            error = join(call_hook(close), call_hook(self._plugin.stop))
        # The process is killed next.
        sys.stdout.flush()
        sys.stderr.flush()
        return pb.CloseResponse(error=error)


@contextmanager
def _lateness(context: grpc.ServicerContext) -> Iterator[Event]:
    """Tells when a call is cancelled or half its time is gone, so that many slow records do not look like a hang."""
    late = Event()
    if not context.add_callback(late.set):
        late.set()
    timer = Timer(min(context.time_remaining() / 2, TIMEOUT_MAX / 2), late.set)
    timer.start()
    try:
        yield late
    finally:
        timer.cancel()
