"""Filling a dataclass from the pipeline's config. No error quotes a value, because any may be a secret."""

import dataclasses
import json
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from ._failure import Misuse

_JSON_KINDS: dict[type, str] = {
    NoneType: "null",
    bool: "flag",
    int: "integer",
    float: "number",
    str: "string",
    list: "list",
    dict: "mapping",
}


class _Mismatch(Misuse):
    """A value is of another kind than its type, whatever it may contain."""


@dataclasses.dataclass
class _Nothing:
    pass


def fill(target: object, config: bytes) -> None:
    """Sets the fields that config names, and leaves the others."""
    target = _Nothing() if target is None else target
    if isinstance(target, type) or not dataclasses.is_dataclass(target):
        raise Misuse("Plugin.config takes an instance of a dataclass")
    for name, value in _fields(type(target), json.loads(config or b"{}"), "", target).items():
        object.__setattr__(target, name, value)  # which a frozen dataclass allows too


def _fields(kind: Any, given: dict[str, Any], prefix: str, defaults: object) -> dict[str, Any]:
    hints, names = get_type_hints(kind), [field.name for field in dataclasses.fields(kind) if field.init]
    for key in given:
        if key not in names:
            raise Misuse(f'config: unknown key "{prefix}{key}"; it takes {", ".join(names) or "none"}')
    return {
        key: _convert(hints[key], value, prefix + key, getattr(defaults, key, None)) for key, value in given.items()
    }


def _convert(hint: Any, value: Any, path: str, default: Any = None) -> Any:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Any, object):
        return value
    if kind in (Union, UnionType):
        for part in parts:
            try:
                return _convert(part, value, path, default)
            except _Mismatch:
                continue
    elif kind is Literal:
        if any(type(value) is type(choice) and value == choice for choice in parts):
            return value
    elif dataclasses.is_dataclass(kind):
        if type(value) is dict:
            return _nested(kind, value, path, default)
    elif kind not in _JSON_KINDS:
        raise Misuse(f"config: {path} has the type {_name(hint)}, which cannot be filled from JSON")
    elif kind is float and type(value) is int:
        return float(value)
    elif type(value) is kind:
        return _items(parts[-1], value, path) if parts else value
    advice = "; put it in quotes" if kind is str and type(value) in (bool, int, float) else ""
    raise _Mismatch(f"config: {path} takes {_name(hint)}, not this {_JSON_KINDS[type(value)]}{advice}")


def _items(hint: Any, value: list[Any] | dict[str, Any], path: str) -> Any:
    if isinstance(value, list):
        return [_convert(hint, item, f"{path}[{i}]") for i, item in enumerate(value)]
    return {key: _convert(hint, item, f"{path}.{key}") for key, item in value.items()}


def _nested(kind: Any, given: dict[str, Any], path: str, default: Any) -> Any:
    values = _fields(kind, given, path + ".", default)
    if type(default) is kind:
        return dataclasses.replace(default, **values)
    for field in dataclasses.fields(kind):
        has_default = field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING
        if field.init and not has_default and field.name not in values:
            raise Misuse(f"config: {path}.{field.name} is missing")
    return kind(**values)


def _name(hint: Any) -> str:
    return hint.__name__ if isinstance(hint, type) else str(hint).replace("typing.", "")
