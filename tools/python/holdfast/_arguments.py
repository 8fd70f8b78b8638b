"""Builds from a cell's JSON data the values that a function's hints ask for."""
from __future__ import annotations

import collections
import contextlib
import dataclasses
import datetime
import decimal
import enum
import pathlib
import re
import sys
import typing
import uuid
from collections import abc
from typing import Any

from ._forms import loaded
from ._hints import SCALARS, UNIONS, bare, is_a, is_record, members
from ._pydantic import shared_validator

NUMBER = re.compile(r"-?\d+(\.\d+)?(E[-+]\d+)?")


def time_from(text: str, kind: Any) -> Any:
    """Before 3.11, Python reads neither a `Z` nor the nanoseconds of numpy and pandas."""
    return kind.fromisoformat(re.sub(r"(\.\d{6})\d+", r"\1", re.sub("Z$", "+00:00", text)))


def scalar_from(value: Any, kind: Any) -> Any:
    if is_a(kind, enum.Enum, pathlib.PurePath):
        return kind(value)
    if is_a(kind, decimal.Decimal):
        try:
            return kind(str(value))
        except decimal.InvalidOperation:
            raise ValueError(f"{value!r} is not a number") from None
    if is_a(kind, datetime.timedelta):
        return kind(seconds=value)
    if is_a(kind, datetime.date, datetime.time, uuid.UUID):
        if not isinstance(value, str):
            raise TypeError(f"a {kind.__name__} or its text is needed, not {value!r}")
        return kind(value) if is_a(kind, uuid.UUID) else time_from(value, kind)
    if is_a(kind, bytes, bytearray):
        if not isinstance(value, (str, bytes)):
            raise TypeError(f"bytes are needed, not a value of type {type(value).__name__}")
        return kind(value.encode() if isinstance(value, str) else value)
    if kind in (int, float) and isinstance(value, str) and NUMBER.fullmatch(value):
        # A cell's `Decimal` travels as text.
        return kind(value)
    if is_a(kind, *loaded("numpy.ndarray")):
        return sys.modules["numpy"].array(value)
    if is_a(kind, *loaded("pandas.DataFrame", "pandas.Series", "polars.DataFrame")):
        return kind(value)
    return value


def record_from(value: Any, kind: Any) -> Any:
    hints = members(kind)
    if isinstance(value, list) and is_a(kind, tuple) and len(value) <= len(hints):
        value = dict(zip(hints, value))
    if not isinstance(value, dict):
        raise TypeError(f"a {kind.__name__} is made from a dict, not from a value of type "
                        + type(value).__name__)
    # A record that a tool has returned may come back with the fields that it works out itself.
    derived = [key.name for key in dataclasses.fields(kind)
               if not key.init] if dataclasses.is_dataclass(kind) else []
    return kind(**{key: from_json(item, hints.get(key)) for key, item in value.items()
                   if key not in derived})


def key_from(key: str, hint: Any) -> Any:
    """JSON has made text of every key."""
    if is_a(hint, enum.Enum):
        return hint(next((each.value for each in hint if str(each.value) == key), key))
    return {"true": True, "false": False}.get(key, key) if hint is bool else from_json(key, hint)


def has_shape(value: Any, hint: Any) -> bool:
    """Whether a member of a union is worth trying."""
    kind: Any = typing.get_origin(hint) or hint
    if hasattr(kind, "__total__"):
        return isinstance(value, dict) and value.keys() <= members(kind).keys()
    if is_a(kind, abc.Mapping):
        return isinstance(value, dict)
    if is_a(kind, abc.Iterable) and not is_a(kind, str, bytes, bytearray, enum.Enum):
        return isinstance(value, list) or is_record(kind)
    if kind is typing.Literal:
        return value in [getattr(part, "value", part) for part in typing.get_args(hint)]
    return kind not in SCALARS


def union_from(value: Any, parts: tuple[Any, ...]) -> Any:
    """What fits as it is stays so. Otherwise the first member that can be built wins."""
    choices = [bare(part) for part in parts if part is not type(None)]  # noqa: E721
    if len(choices) == 1:
        return from_json(value, choices[0])
    if not isinstance(value, (list, dict)) and type(value) in choices:
        return value
    for choice in choices:
        with contextlib.suppress(TypeError, ValueError):
            if has_shape(value, choice):
                return from_json(value, choice)
    return value


def from_json(value: Any, hint: Any) -> Any:
    if validator := shared_validator(hint):
        return validator.build(value)
    hint = bare(hint)
    kind: Any = typing.get_origin(hint) or hint
    parts = typing.get_args(hint)
    if value is None:
        return None
    if kind in UNIONS:
        return union_from(value, parts)
    if kind is typing.Literal:
        return next((part for part in parts
                     if isinstance(part, enum.Enum) and part.value == value), value)
    if is_record(kind):
        return record_from(value, kind)
    if isinstance(value, dict) and is_a(kind, abc.Mapping) and len(parts) == 2:
        return {key_from(key, parts[0]): from_json(item, parts[1]) for key, item in value.items()}
    if isinstance(value, list) and getattr(kind, "__module__", "") in (
            "builtins", "collections", "collections.abc") and kind not in (bytes, bytearray):
        if kind is tuple and len(parts) == len(value) and ... not in parts:
            return tuple(map(from_json, value, parts))
        items = [from_json(item, parts[0]) for item in value] if parts else value
        if kind in (abc.Set, abc.MutableSet):
            return set(items)
        return kind(items) if kind in (tuple, set, frozenset, collections.deque) else items
    return scalar_from(value, kind)
