"""Reads type hints, and gives their JSON Schema."""
from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import functools
import inspect
import pathlib
import sys
import types
import typing
import uuid
from collections import abc
from typing import Any

from ._forms import loaded
from ._pydantic import shared_validator

SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
# A datetime is a date too, so it comes first.
FORMATS = {datetime.datetime: "date-time", datetime.date: "date", datetime.time: "time",
           uuid.UUID: "uuid", bytes: "binary", bytearray: "binary"}


def resolve(hint: Any, scope: dict[str, Any]) -> Any:
    """One hint at a time, so that a name imported only for the type checker spoils no other."""
    if hint is inspect.Parameter.empty:
        return Any
    holder: Any = types.SimpleNamespace(__annotations__={"it": hint})
    extras: dict[str, Any] = {"include_extras": True} if sys.version_info >= (3, 9) else {}
    try:
        return typing.get_type_hints(holder, scope, **extras)["it"]
    except Exception:
        return Any


def is_a(kind: Any, *bases: type) -> bool:
    return isinstance(kind, type) and issubclass(kind, bases)


def marker_of(hint: Any) -> str:
    """`Required` or `NotRequired`, from `typing` or from its backport."""
    name = str(getattr(typing.get_origin(hint), "_name", ""))
    return name if name in ("Required", "NotRequired", "ReadOnly") else ""


def bare(hint: Any) -> Any:
    """The hint within `Annotated`, `NotRequired`, a `NewType` or a `type` statement."""
    if hasattr(hint, "__metadata__"):
        return bare(hint.__origin__)
    if marker_of(hint):
        return bare(typing.get_args(hint)[0])
    if hasattr(hint, "__supertype__"):
        return bare(hint.__supertype__)
    return bare(hint.__value__) if type(hint).__name__ == "TypeAliasType" else hint


def is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or hasattr(kind, "__total__")
                                       or is_a(kind, tuple) and hasattr(kind, "_fields"))


@functools.lru_cache(maxsize=256)
def members(record: Any) -> dict[str, Any]:
    """The hints of a dataclass, a TypedDict or a named tuple."""
    if dataclasses.is_dataclass(record):
        hints = {key.name: key.type for key in dataclasses.fields(record) if key.init}
    else:
        hints = dict.fromkeys(getattr(record, "_fields", ()), object)
        hints.update(getattr(record, "__annotations__", {}))
    scope = getattr(sys.modules.get(record.__module__), "__dict__", {})
    return {name: resolve(hint, scope) for name, hint in hints.items()}


def record_schema(record: Any, within: tuple[Any, ...]) -> dict[str, Any]:
    hints = members(record)
    if dataclasses.is_dataclass(record):
        required = [key.name for key in dataclasses.fields(record)
                    if key.init and key.default is dataclasses.MISSING
                    and key.default_factory is dataclasses.MISSING]
    elif is_a(record, tuple):
        required = [name for name in hints if name not in record._field_defaults]
    else:
        keys = getattr(record, "__required_keys__", hints if record.__total__ else ())
        required = [name for name, hint in hints.items() if marker_of(hint) == "Required"
                    or name in keys and marker_of(hint) != "NotRequired"]
    return {"type": "object", "required": required,
            "properties": {name: schema_of(hints[name], within) for name in hints}}


def choice_schema(choices: list[Any]) -> dict[str, Any]:
    kinds = {SCALARS.get(type(choice)) for choice in choices}
    return {"type": kinds.pop(), "enum": choices} if len(kinds) == 1 and None not in kinds else {
        "enum": choices}


def schema_of(hint: Any, within: tuple[Any, ...] = ()) -> dict[str, Any]:
    """A hint that JSON Schema can't express allows anything."""
    if hint in within:
        return {"type": "object"} if is_record(hint) else {}
    validator = shared_validator(hint)
    schema = validator.schema() if validator else bare_schema(bare(hint), (*within, hint))
    return {**schema, **description_in(hint)}


def description_in(hint: Any) -> dict[str, str]:
    return {"description": note for note in getattr(hint, "__metadata__", ())
            if isinstance(note, str)}


def bare_schema(hint: Any, within: tuple[Any, ...]) -> dict[str, Any]:
    kind: Any = typing.get_origin(hint) or hint
    parts = typing.get_args(hint)
    if kind in UNIONS:
        return {"anyOf": [schema_of(part, within) for part in parts]}
    if kind is typing.Literal:
        return choice_schema([getattr(part, "value", part) for part in parts])
    if is_a(kind, enum.Enum):
        return choice_schema([member.value for member in kind])
    if is_a(kind, object) and kind in SCALARS:
        return {"type": SCALARS[kind]}
    if is_a(kind, pathlib.PurePath):
        return {"type": "string"}
    for base, name in FORMATS.items():
        if is_a(kind, base):
            return {"type": "string", "format": name}
    if is_a(kind, decimal.Decimal):
        return {"anyOf": [{"type": "number"}, {"type": "string"}]}
    if is_a(kind, datetime.timedelta):
        return {"type": "number"}
    if is_a(kind, *loaded("numpy.ndarray", "pandas.DataFrame")):
        return {"type": "array"}
    if is_record(kind):
        return record_schema(kind, within)
    if is_a(kind, abc.Mapping):
        values = {"additionalProperties": schema_of(parts[-1], within)} if parts else {}
        return {"type": "object", **values}
    if kind is tuple and parts and parts[-1] is not ...:
        return {"type": "array", "prefixItems": [schema_of(part, within) for part in parts]}
    if kind is abc.Iterable or is_a(kind, abc.Sequence, abc.Set) and not is_a(kind, str):
        return {"type": "array", **({"items": schema_of(parts[0], within)} if parts else {})}
    return {}
