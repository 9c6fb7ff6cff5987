"""Turning exceptions into messages for the host."""

import inspect
from collections.abc import Callable
from pathlib import Path
from traceback import walk_tb

from ._plugin import Retry

MAX_MESSAGE = 1 << 10

_SDK_FOLDER = Path(__file__).parent


class Misuse(Exception):
    """The SDK's own error, whose message says all."""


def format_message(error: BaseException) -> str:
    """Describes an exception in a line, since a traceback for each record would drown the log."""
    try:
        message = str(error)
    except Exception:
        message = ""
    if not message or not isinstance(error, Retry | Misuse):
        message = type(error).__name__ + _site(error) + (message and f": {message}")
    return message.encode(errors="replace")[:MAX_MESSAGE].decode(errors="ignore")


def _site(error: BaseException) -> str:
    """Names the deepest line in the file of the function that the SDK called, not one in a library."""
    lines = [(Path(frame.f_code.co_filename), line) for frame, line in walk_tb(error.__traceback__)]
    called = next((path for path, _ in lines if path.parent != _SDK_FOLDER), None)
    return next((f" at {path.name}:{line}" for path, line in reversed(lines) if path == called), "")


def call_hook(hook: Callable[..., object] | None, *arguments: object) -> str:
    """Returns the message of the hook's failure, or ""."""
    try:
        if hook is not None:
            reject_coroutine(hook(*arguments))
    except BaseException as error:
        return format_message(error)
    return ""


def reject_coroutine(returned: object) -> None:
    """Keeps an async function, whose body has not run, from counting as a success."""
    if inspect.iscoroutine(returned):
        returned.close()
        raise Misuse(f"{returned.__name__} is async, but nothing awaits it; call asyncio.run in a plain function")


def join(*messages: str) -> str:
    return "; ".join(filter(None, messages))
