"""Lists the variables. A `__repr__` of the user's runs only in a copy of the worker."""
from __future__ import annotations

import sys
from time import monotonic
from typing import TYPE_CHECKING, Any, Iterator

from ..common.codec import to_json
from . import context
from .summaries import SUMMARY_CHARACTERS, Summariser, of_type

if TYPE_CHECKING:
    from ..common.codec import Json
    from .channel import Channel

MOST_VARIABLES = 1000
# How long one value's `repr` may take, and those of all values.
VALUE_SECONDS = 0.5
LISTING_SECONDS = 2.0
DEFINITIONS = (type, type(of_type), type(len))


class NeedsRepr(Exception):
    """The summary can't be made without running code that might be the user's."""


def decline(_: object) -> str:
    raise NeedsRepr


def type_name(value: object) -> str:
    return str.__str__(of_type(type(value), "__name__"))[:SUMMARY_CHARACTERS]


def stand_in(value: object, reason: str) -> str:
    return f"<{type_name(value)} object; its repr {reason}>"


def own_repr(value: object) -> str:
    try:
        return str.__getitem__(repr(value), slice(SUMMARY_CHARACTERS))
    except BaseException as error:
        return stand_in(value, "raised " + type_name(error))


def summaries_of(values: list[Any]) -> Iterator[str]:
    yield from map(Summariser(own_repr).summarise, values)


def summarise_in_copies(values: dict[str, Any]) -> dict[str, str]:
    """A value that stalls or crashes one copy is skipped, and the next copy goes on after it."""
    from .isolation import Copy
    found: dict[str, str] = {}
    give_up = monotonic() + LISTING_SECONDS
    while (names := [name for name in values if name not in found]) and monotonic() < give_up:
        with Copy(summaries_of([values[name] for name in names])) as copy:
            for name in names:
                try:
                    found[name] = copy.receive(VALUE_SECONDS)
                except (TimeoutError, EOFError) as error:
                    found[name] = stand_in(
                        values[name], "failed" if isinstance(error, EOFError) else "is too slow")
                    # Others of that type are likely to be as bad, so they go last.
                    kind = type(values[name])
                    values = dict(sorted(values.items(), key=lambda item: type(item[1]) is kind))
                    break
                if monotonic() >= give_up:
                    break
    return found


def list_variables(channel: Channel, _: Json) -> None:
    # Data comes first, so that `from library import *` can't crowd it out.
    listed = sorted(((name, value) for name, value in context.namespace.copy().items()
                     if type(name) is str and not name.startswith("_")
                     and not issubclass(type(value), type(sys))),
                    key=lambda item: (issubclass(type(item[1]), DEFINITIONS), item[0]))
    values = dict(listed[:MOST_VARIABLES])
    summariser = Summariser(decline)
    summaries, rest = {}, {}
    for name, value in values.items():
        try:
            summaries[name] = summariser.summarise(value)
        except Exception:
            # Also when a thread changed it meanwhile, which none does in a copy.
            rest[name] = value
    if rest:
        summaries.update(summarise_in_copies(rest))
    variables = [{"name": name[:SUMMARY_CHARACTERS], "type": type_name(values[name]),
                  "summary": summaries.get(name, f"<{type_name(values[name])} object>")}
                 for name in sorted(values)]
    channel.write(to_json({"variables": variables, "omitted": len(listed) - len(values)}))
