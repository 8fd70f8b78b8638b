"""The arguments of a tool that are not plain JSON data, and the bytes in its reply."""
from __future__ import annotations

from binascii import a2b_base64, b2a_base64
from typing import Any

from .json_forms import Items, Members, NoForm, Number, form_of, is_a

# The only key of the object that stands for bytes. tools/python/holdfast/_forms.py agrees.
BYTES_KEY = "$holdfast_bytes"
SCALARS = (str, int, float, bool, type(None))


def argument_form(value: Any) -> Any:
    """Beyond `form_of`: what a tool's hints can turn back into the same value."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return {BYTES_KEY: b2a_base64(bytes(value), newline=False).decode()}
    if is_a(value, "_collections_abc.Set", "_collections_abc.ValuesView"):
        return list(value)
    if is_a(value, "datetime.timedelta"):
        return value.total_seconds()
    if is_a(value, "numpy.timedelta64"):
        return float(value / type(value)(1, "s"))
    if is_a(value, "pydantic.main.BaseModel", "pydantic.v1.main.BaseModel"):
        fields = (getattr(value, "model_dump", None) or value.dict)(by_alias=True)
        return fields.get("__root__", fields) if isinstance(fields, dict) else fields
    form = form_of(value)
    # The host would round a number.
    return str(value) if type(form) is Number else form


def plain_members(pairs: Any, place: str, in_table: bool) -> dict[Any, Any]:
    members = {}
    for key, item in pairs:
        name = plain(key, "a key of " + place)
        if type(name) not in SCALARS or name in members:
            raise TypeError(f"{place} has a key that repeats, or is of type {type(key).__name__}")
        members[name] = plain(item, f"{place}[{name!r}]", in_table)
    return members


def plain(value: Any, place: str, in_table: bool = False) -> Any:
    """In arrays and tables, NaN means that a value is missing."""
    kind = type(value)
    if kind in SCALARS:
        return None if in_table and value != value else value
    in_table = in_table or kind.__module__.startswith(("numpy", "pandas", "polars", "pyarrow"))
    try:
        form = value if kind is Members else argument_form(value)
    except NoForm as error:
        raise TypeError(f"{place} is {error}") from None
    if type(form) is Items:
        return [plain(item, f"{place}[{at}]", in_table) for at, item in enumerate(form.items)]
    if type(form) is Members:
        return plain_members(form.pairs, place, in_table)
    return plain(form, place, in_table)


def with_bytes(value: Any) -> Any:
    if type(value) is list:
        return [with_bytes(each) for each in value]
    if type(value) is not dict:
        return value
    if len(value) == 1 and type(value.get(BYTES_KEY)) is str:
        return a2b_base64(value[BYTES_KEY])
    return {key: with_bytes(each) for key, each in value.items()}
