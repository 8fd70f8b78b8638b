"""Between type hints and JSON: a hint's schema, and values in both directions."""
from __future__ import annotations

import dataclasses
import datetime
import enum
import pathlib
import sys
import types
import typing
import uuid
from collections import abc
from typing import Any

SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))


def resolve(hint: Any, scope: dict[str, Any]) -> Any:
    """One hint at a time, so that a name imported only for the type checker spoils no other."""
    holder: Any = types.SimpleNamespace(__annotations__={"it": hint})
    extras: dict[str, Any] = {"include_extras": True} if sys.version_info >= (3, 9) else {}
    try:
        return typing.get_type_hints(holder, scope, **extras)["it"]
    except Exception:
        return Any


def is_a(kind: Any, *bases: type) -> bool:
    return isinstance(kind, type) and issubclass(kind, bases)


def members(record: Any) -> dict[str, Any]:
    """The hints of a dataclass or a TypedDict."""
    hints = {key.name: key.type for key in dataclasses.fields(record)
             } if dataclasses.is_dataclass(record) else record.__annotations__
    scope = getattr(sys.modules.get(record.__module__), "__dict__", {})
    return {name: resolve(hint, scope) for name, hint in hints.items()}


def record_schema(record: Any, within: tuple[Any, ...]) -> dict[str, Any]:
    if record in within:
        return {"type": "object"}
    hints = members(record)
    if dataclasses.is_dataclass(record):
        required = [key.name for key in dataclasses.fields(record)
                    if key.default is dataclasses.MISSING
                    and key.default_factory is dataclasses.MISSING]
    else:
        keys = getattr(record, "__required_keys__", hints if record.__total__ else ())
        required = [name for name in hints if name in keys]
    return {"type": "object", "required": required,
            "properties": {name: schema_of(hints[name], (*within, record)) for name in hints}}


def choice_schema(choices: list[Any]) -> dict[str, Any]:
    kinds = {SCALARS.get(type(choice)) for choice in choices}
    return {"type": kinds.pop(), "enum": choices} if len(kinds) == 1 and None not in kinds else {
        "enum": choices}


def schema_of(hint: Any, within: tuple[Any, ...] = ()) -> dict[str, Any]:
    """A hint that JSON Schema can't express allows anything."""
    if hasattr(hint, "__metadata__"):
        notes = [note for note in hint.__metadata__ if isinstance(note, str)]
        return {**schema_of(hint.__origin__, within), **{"description": note for note in notes}}
    kind: Any = typing.get_origin(hint) or hint
    parts = typing.get_args(hint)
    if kind in UNIONS:
        return {"anyOf": [schema_of(part, within) for part in parts]}
    if kind is typing.Literal:
        return choice_schema(list(parts))
    if is_a(kind, enum.Enum):
        return choice_schema([member.value for member in kind])
    if is_a(kind, object) and kind in SCALARS:
        return {"type": SCALARS[kind]}
    if is_a(kind, pathlib.PurePath):
        return {"type": "string"}
    if dataclasses.is_dataclass(kind) or hasattr(kind, "__total__"):
        return record_schema(kind, within)
    if is_a(kind, abc.Mapping):
        values = {"additionalProperties": schema_of(parts[-1], within)} if parts else {}
        return {"type": "object", **values}
    if kind is tuple and parts and parts[-1] is not ...:
        return {"type": "array", "prefixItems": [schema_of(part, within) for part in parts]}
    if kind is abc.Iterable or is_a(kind, abc.Sequence, abc.Set) and not is_a(kind, str, bytes):
        return {"type": "array", **({"items": schema_of(parts[0], within)} if parts else {})}
    return {}


def from_json(value: Any, hint: Any) -> Any:
    """Builds the enums, paths, dataclasses, tuples and sets that `hint` asks for."""
    if hasattr(hint, "__metadata__"):
        return from_json(value, hint.__origin__)
    kind: Any = typing.get_origin(hint) or hint
    parts = typing.get_args(hint)
    if value is None:
        return None
    if kind in UNIONS:
        choices = [part for part in parts if part is not type(None)]  # noqa: E721
        return from_json(value, choices[0]) if len(choices) == 1 else value
    if is_a(kind, enum.Enum, pathlib.PurePath):
        return kind(value)
    if isinstance(value, dict) and (dataclasses.is_dataclass(kind) or hasattr(kind, "__total__")):
        hints = members(kind)
        return kind(**{key: from_json(item, hints.get(key)) for key, item in value.items()})
    if isinstance(value, dict) and parts:
        return {key: from_json(item, parts[-1]) for key, item in value.items()}
    if isinstance(value, list):
        if kind is tuple and len(parts) == len(value) and ... not in parts:
            return tuple(map(from_json, value, parts))
        items = [from_json(item, parts[0]) for item in value] if parts else value
        return kind(items) if kind in (tuple, set, frozenset) else items
    return value


def to_json(value: Any) -> Any:
    """The `default` of `json.dumps`."""
    if dataclasses.is_dataclass(value):
        return {key.name: getattr(value, key.name) for key in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (pathlib.PurePath, uuid.UUID)):
        return str(value)
    if isinstance(value, abc.Mapping):
        return dict(value)
    if isinstance(value, abc.Set):
        return list(value)
    raise TypeError(f"a value of type {type(value).__name__} can't be sent as JSON")
