"""The text of cells, for tracebacks, warnings and `inspect`."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from types import CodeType

# A cell that defines no function or class shows up only in the tracebacks of stored exceptions.
RECENT_CELLS = 16
DEFINING_CELLS = 2000
DEFINING_CHARACTERS = 16 << 20

recent: dict[str, str] = {}
defining: dict[str, str] = {}
defining_size = 0
# Importing `linecache` is slow, so it is filled only once somebody else has imported it.
line_cache: dict[str, Any] | None = None


def publish(name: str, code: str) -> None:
    if line_cache is not None:
        # Not splitlines(): the compiler does not end a line at a form feed.
        lines = code.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        line_cache[name] = len(code), None, [line + "\n" for line in lines], name


def publish_all(linecache: Any) -> None:
    global line_cache
    cache = line_cache = linecache.cache
    for name, code in {**defining, **recent}.items():
        if name not in cache:
            publish(name, code)


def drop_oldest(cells: dict[str, str]) -> int:
    name = next(iter(cells))
    size = len(cells.pop(name))
    if line_cache and name not in defining and name not in recent:
        line_cache.pop(name, None)
    return size


def remember(name: str, code: str) -> None:
    global defining_size
    # A script that runs again has the name that it had before.
    recent.pop(name, None)
    defining_size -= len(defining.pop(name, ""))
    recent[name] = code
    publish(name, code)
    if len(recent) > RECENT_CELLS:
        drop_oldest(recent)


def keep_if_defining(name: str, compiled: CodeType) -> None:
    global defining_size
    if type(compiled) in map(type, compiled.co_consts) and name not in defining:
        defining[name] = recent[name]
        defining_size += len(recent[name])
        while len(defining) > DEFINING_CELLS or defining_size > DEFINING_CHARACTERS:
            defining_size -= drop_oldest(defining)
