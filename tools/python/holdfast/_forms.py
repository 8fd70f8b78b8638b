"""The JSON forms of the values that functions return. No library is imported to find them."""
from __future__ import annotations

import base64
import binascii
import collections
import dataclasses
import datetime
import decimal
import enum
import ipaddress
import math
import pathlib
import sys
import uuid
from collections import abc
from typing import Any

from . import _pydantic

# The only key of the object that stands for bytes. protocol/runner/worker/tool_values.py agrees.
BYTES_KEY = "$holdfast_bytes"
BYTES = (bytes, bytearray, memoryview)
TEXTS = (pathlib.PurePath, uuid.UUID, decimal.Decimal, collections.UserString,
         ipaddress.IPv4Address, ipaddress.IPv6Address, ipaddress.IPv4Network, ipaddress.IPv6Network)
SCALARS = (str, int, float, type(None))


def loaded(*names: str) -> tuple[type, ...]:
    """Those of these classes whose libraries have been imported."""
    found = (getattr(sys.modules.get(name.rpartition(".")[0]), name.rpartition(".")[2], None)
             for name in names)
    return tuple(kind for kind in found if isinstance(kind, type))


def without_nan(value: Any) -> Any:
    """In arrays and tables, NaN means that a value is missing."""
    if isinstance(value, list):
        return [without_nan(each) for each in value]
    if isinstance(value, dict):
        return {key: without_nan(each) for key, each in value.items()}
    return None if isinstance(value, float) and math.isnan(value) else value


def numpy_form(value: Any) -> Any:
    numpy, kind = sys.modules["numpy"], value.dtype.kind
    if value.ndim and kind in "MmV":
        # `tolist` would turn times into integers, and records into tuples without their names.
        return list(numpy.asarray(value))
    if value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    if kind in "Mm" and numpy.isnat(value):
        return None
    if kind in "Mm":
        return str(value) if kind == "M" else float(value / numpy.timedelta64(1, "s"))
    if kind == "c":
        raise TypeError("a complex number can't be sent as JSON")
    return (value.astype(float) if kind == "f" else value).tolist()


def has_labels(index: Any) -> bool:
    return any(name is not None for name in index.names) or index.dtype.kind not in "iu"


def pandas_records(frame: Any) -> list[dict[Any, Any]]:
    if len(frame) and has_labels(frame.index):
        frame = frame.reset_index(drop=all(
            name in frame.columns and list(frame[name]) == list(frame.index.get_level_values(name))
            for name in frame.index.names))
    if not frame.columns.is_unique:
        raise TypeError("a data frame whose columns share a name can't be sent as JSON")
    return list(frame.to_dict("records"))


def library_form(value: Any) -> Any:
    if isinstance(value, loaded("numpy.ndarray", "numpy.generic")):
        return numpy_form(value)
    if isinstance(value, loaded("pandas.DataFrame")):
        return pandas_records(value)
    if isinstance(value, loaded("pandas.Series")) and len(value) and has_labels(value.index):
        if not value.index.is_unique:
            raise TypeError("a series with a label that repeats can't be sent as JSON")
        return value.to_dict()
    if isinstance(value, loaded("pandas.Series", "pandas.Index", "polars.Series",
                                "pandas.api.extensions.ExtensionArray")):
        return list(value)
    if isinstance(value, loaded("pandas.Period")):
        return str(value)
    if isinstance(value, loaded("polars.DataFrame")):
        return value.to_dicts()
    if isinstance(value, loaded("pyarrow.Table")):
        return value.to_pylist()
    advice = "; return a list" if isinstance(value, (abc.Iterator, abc.AsyncIterator)) else ""
    raise TypeError(f"a value of type {type(value).__name__} can't be sent as JSON{advice}")


def to_json(value: Any) -> Any:
    """A value that is one step nearer to JSON: the `default` of `json.dumps`."""
    kind = type(value)
    if kind.__name__ in ("NAType", "NaTType") and kind.__module__.startswith("pandas"):
        return None
    if dataclasses.is_dataclass(kind) and not _pydantic.library_of(kind):
        return {key.name: getattr(value, key.name) for key in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, TEXTS):
        return str(value)
    if isinstance(value, abc.Mapping):
        return dict(value)
    if isinstance(value, (abc.Set, abc.Sequence, abc.ValuesView)) and not isinstance(value, BYTES):
        return list(value)
    if _pydantic.library_of(kind):
        return _pydantic.dump(value)
    return without_nan(library_form(value))


def reply_form(value: Any) -> Any:
    """As `to_json`, for a reader that knows the form of bytes."""
    if isinstance(value, BYTES):
        return {BYTES_KEY: base64.b64encode(bytes(value)).decode()}
    return to_json(value)


def key_form(key: Any) -> Any:
    form = key
    while not isinstance(form, SCALARS):
        if isinstance(form, (tuple, list, dict, *BYTES)):
            raise TypeError(f"a key of type {type(key).__name__} can't be sent as JSON")
        form = to_json(form)
    return form


def with_plain_keys(value: Any) -> Any:
    """`json` has no `default` for keys, such as dates and enums."""
    if isinstance(value, (list, tuple)):
        return [with_plain_keys(each) for each in value]
    if not isinstance(value, dict):
        return value
    plain = {key_form(key): with_plain_keys(each) for key, each in value.items()}
    if len(plain) < len(value):
        raise TypeError("a dict with two keys of the same text can't be sent as JSON")
    return plain


def with_bytes(value: Any) -> Any:
    """A cell's arguments, with bytes where it passed bytes."""
    if isinstance(value, list):
        return [with_bytes(each) for each in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and isinstance(value.get(BYTES_KEY), str):
        return binascii.a2b_base64(value[BYTES_KEY])
    return {key: with_bytes(each) for key, each in value.items()}
