"""Completes the word at a cursor: a name, an attribute, a module, a key or a path."""
from __future__ import annotations

import builtins
import os
import sys
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator

from ..common.codec import to_json
from . import context
from .channel import Failure
from .isolation import Copy
from .standard_library import StandardLibrary

with StandardLibrary():
    import re
    from keyword import kwlist

if TYPE_CHECKING:
    from ..common.codec import Json
    from .channel import Channel

MOST_MATCHES = 1000
# A property, a `__dir__` or a dead mount may take for ever.
SECONDS = 2.0
# Only the end of a line matters, and the patterns below are slow on a long one.
LINE_CHARACTERS = 500

STRING = r"""(?:"[^"\\]*"|'[^'\\]*')"""
# A name, with attributes and subscripts by literals. It has no calls, which could do anything.
CHAIN = rf"(?<![\w.)\]'\"])((?:[^\W\d]\w*|{STRING})(?:\.[^\W\d]\w*|\[(?:-?\d+|{STRING})\])*)"
# Code and closed strings. What follows that is a string that is still open, or a comment.
CLOSED = r"""(?:[^"'#]|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')*"""


def value_of(chain: str) -> Any:
    return eval(chain, context.namespace)


def modules_in(package: str) -> list[str]:
    with StandardLibrary():
        from pkgutil import iter_modules
    if not package:
        return [module.name for module in iter_modules()] + list(sys.builtin_module_names)
    __import__(package)
    loaded = [name[len(package) + 1:] for name in sys.modules if name.rpartition(".")[0] == package]
    return loaded + [module.name for module in iter_modules(
        getattr(sys.modules[package], "__path__", []))]


def files_in(folder: str) -> list[str]:
    return [entry.name + "/" * entry.is_dir()
            for entry in os.scandir(os.path.expanduser(folder) or ".")]


def choose(names: Iterable[object], word: str, hidden: str = "_") -> list[str]:
    """Names that begin with `hidden` are offered only once that has been typed."""
    return sorted({str.__str__(name) for name in names if isinstance(name, str)
                   and name.startswith(word) and (word or not name.startswith(hidden))
                   })[:MOST_MATCHES]


def choose_in_copy(names: Callable[[], Iterable[object]], word: str,
                   hidden: str = "_") -> list[str]:
    def results() -> Iterator[list[str]]:
        yield choose(names(), word, hidden)

    with Copy(results()) as copy:
        try:
            matches: list[str] = copy.receive(SECONDS)
            return matches
        except (TimeoutError, EOFError):
            return []


def in_string(before: str, text: str) -> tuple[str, list[str]]:
    if found := re.search(CHAIN + r"\[$", before):
        chain = found[1]
        return text, choose_in_copy(lambda: list(value_of(chain).keys()), text)
    folder, slash, word = text.rpartition("/")
    return word, choose_in_copy(lambda: files_in(folder + slash), word, ".")


def in_code(line: str) -> tuple[str, list[str]]:
    word = re.split(r"\W", line)[-1]
    before = line[:len(line) - len(word)]
    if found := re.search(r"(?:^|;)\s*(?:from\s+|import\s+(?:[\w. ]+,\s*)*)((?:\w+\.)*)$", before):
        package = found[1][:-1]
        return word, choose_in_copy(lambda: modules_in(package), word)
    if found := re.search(r"(?:^|;)\s*from\s+([\w.]+)\s+import[\s(]+(?:[\w ]+,\s*)*$", before):
        package = found[1]
        return word, choose_in_copy(lambda: modules_in(package) + dir(sys.modules[package]), word)
    if found := re.search(CHAIN + r"\.$", before):
        chain = found[1]
        return word, choose_in_copy(lambda: dir(value_of(chain)), word)
    if before.endswith("."):
        return word, []
    names = [*context.namespace, *vars(builtins), *kwlist]
    return word, choose([name for name in names if type(name) is str], word)


def complete(channel: Channel, arguments: Json) -> None:
    code, cursor = arguments.get("code"), arguments.get("cursor")
    if not isinstance(code, str) or not (cursor is None or type(cursor) is int and cursor >= 0):
        raise Failure("bad_data", "a completion needs code, and a cursor that is not negative")
    code = code[:cursor]
    line = code.rpartition("\n")[2][-LINE_CHARACTERS:]
    rest = re.sub("^" + CLOSED, "", line)
    matches: list[str]
    if not rest:
        word, matches = in_code(line)
    elif rest[0] == "#":
        word, matches = "", []
    else:
        word, matches = in_string(line[:-len(rest)], rest[1:])
    channel.write(to_json({"matches": matches, "start": len(code) - len(word)}))
