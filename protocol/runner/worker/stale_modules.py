"""Notices that the file of an imported module has been edited."""
from __future__ import annotations

import sys
from os import remove, stat
from time import monotonic
from typing import Callable

from . import context

# More modules than this are looked at only so often that it takes a fiftieth of the time.
FEW_MODULES = 8
PAUSE_FACTOR = 50
next_look = 0.0
# `%autoreload` sets this. It gets the names of the edited modules.
reloader: Callable[[list[str]], None] | None = None
# The state of each module's file that has been reported.
told: dict[str, object] = {}
# The modules that were stale when the cell began, with their entries in `context.imported`.
stale: dict[str, object] = {}


def edited() -> dict[str, object]:
    """The modules whose files have changed, with the state of each file."""
    found: dict[str, object] = {}
    for name, (path, stats) in list(context.imported.items()):
        try:
            status = stat(path)
        except OSError:
            continue
        if status.st_mtime != stats["mtime"] or status.st_size != stats["size"]:
            if getattr(sys.modules.get(name), "__file__", None) == path:
                found[name] = status.st_mtime, status.st_size
            else:
                context.imported.pop(name, None)
    return found


def drop_bytecode(name: str) -> None:
    """Python trusts it after an edit that kept the size and fell in the same second."""
    try:
        remove(getattr(sys.modules[name].__spec__, "cached"))
    except (OSError, AttributeError, TypeError):
        pass


def look() -> None:
    global next_look
    start = monotonic()
    if start < next_look and not reloader:
        return
    found = edited()
    if len(context.imported) > FEW_MODULES:
        next_look = start + PAUSE_FACTOR * (monotonic() - start)
    if news := [name for name in found if told.get(name) != found[name]]:
        told.update(found)
        for name in news:
            drop_bytecode(name)
            stale[name] = context.imported[name]
        context.after_cell["stale"] = report
        if reloader:
            reloader(news)


def report() -> None:
    """Waits for the cell's end, since the cell may reload the module itself."""
    del context.after_cell["stale"]
    names = [name for name in stale if context.imported.get(name) is stale[name]
             and name in sys.modules]
    stale.clear()
    if names:
        sys.stderr.write(
            f"Note: {', '.join(names)} changed on disk after being imported, so the old code is "
            f"still in use. Run `importlib.reload({names[0]})`, or `%autoreload 2` to reload "
            "before every cell.\n")
