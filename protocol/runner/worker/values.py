"""Sets a variable from JSON, and gets one as JSON."""
from __future__ import annotations

import sys
from _json import make_scanner
from typing import TYPE_CHECKING, Any

from ..common.codec import ScannerSettings
from . import context
from .channel import Failure
from .standard_library import StandardLibrary

with StandardLibrary():
    from keyword import iskeyword

if TYPE_CHECKING:
    from ..common.codec import Json
    from .channel import Channel

BLANKS = " \t\r\n"


class ExactIntegers:
    """Inside `with`, Python converts integers of any length to text and back."""

    def __enter__(self) -> None:
        self.limit = getattr(sys, "get_int_max_str_digits", int)()
        if self.limit:
            getattr(sys, "set_int_max_str_digits")(0)

    def __exit__(self, *_: object) -> None:
        if self.limit:
            getattr(sys, "set_int_max_str_digits")(self.limit)


def refuse_constant(word: str) -> float:
    raise ValueError(f"JSON has no {word}")


class StrictSettings(ScannerSettings):
    parse_constant: Any = staticmethod(refuse_constant)


def variable_name(arguments: Json) -> str:
    name = arguments.get("name")
    if not isinstance(name, str) or not name.isidentifier() or iskeyword(name):
        raise Failure("bad_name", f"{name!r} can't be the name of a Python variable")
    if name.isascii():
        return name
    # Python reads names in code in this form, so a cell could not reach any other.
    with StandardLibrary():
        from unicodedata import normalize
    return normalize("NFKC", name)


def parse(data: bytes) -> object:
    try:
        text = data.decode().strip(BLANKS)
        with ExactIntegers():
            value, end = make_scanner(StrictSettings)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except RecursionError:
        raise Failure("too_large", "the value is nested too deeply") from None
    except (ValueError, StopIteration, SystemError):
        # SystemError: some versions can't report bad syntax unless `json` is loaded.
        pass
    raise Failure("not_json", "the value is not valid JSON")


def set_value(channel: Channel, arguments: Json) -> None:
    name = variable_name(arguments)
    if name == "__builtins__":
        raise Failure("bad_name", "no cell would work with another __builtins__")
    value = parse(channel.input.read())
    channel.committed = True
    context.namespace[name] = value


def get_value(channel: Channel, arguments: Json) -> None:
    from .json_writer import write_json
    name = variable_name(arguments)
    try:
        value = context.namespace[name]
    except KeyError:
        raise Failure("not_found", f"the kernel has no variable named {name!r}") from None
    with ExactIntegers():
        write_json(channel, name, value)
