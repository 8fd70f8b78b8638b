"""Runs a cell as `python FILE ARG...` would run it, in a process that outlasts it."""
from __future__ import annotations

import os
import sys
from _weakref import ref
from time import time
from typing import TYPE_CHECKING, Any

from ..common import origin
from .open_files import complete, find_files
from .workspace import Place, forget, modules_from, put_first

if TYPE_CHECKING:
    from ..common.codec import Json

# What the latest script did to the process stays for later cells, but not for the next script:
# the handlers that it gave to logging's root, and the directory that it left for another.
log_handlers: list[Any] = []
moved: tuple[str, Place] | None = None
# When a script last imported from each directory.
imported_at: dict[str, float] = {}


def root_handlers() -> list[Any]:
    handlers = getattr(getattr(sys.modules.get("logging"), "root", None), "handlers", None)
    return handlers if isinstance(handlers, list) else []


def undo_latest_script() -> None:
    while log_handlers:
        if (handler := log_handlers.pop()) in root_handlers():
            root_handlers().remove(handler)
            handler.close()
    if moved and not Place(".").differs_from(moved[1]) and os.path.isdir(moved[0]):
        os.chdir(moved[0])


def forget_edited_siblings(directory: str) -> None:
    """All of them go if one has changed, since the others may hold its old functions."""
    since = imported_at.get(directory, origin.start_time)
    imported_at[directory] = time()
    siblings = {name: file for name, file in modules_from({directory}).items()
                if file.endswith(".py") and os.path.exists(file)}
    # A file's time can lag the clock by a tick.
    if any(os.stat(file).st_ctime > since - 0.01 for file in siblings.values()):
        forget(siblings)


def working_directory() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""


class AsScript:
    def __init__(self, script: Json, namespace: dict[str, Any]) -> None:
        self.script = script
        self.namespace = namespace
        self.directory: str | None = script.get("directory")
        self.pid = os.getpid()

    def __enter__(self) -> None:
        undo_latest_script()
        self.cwd = working_directory()
        self.earlier_handlers = root_handlers()[:]
        # Weak references, since an id could pass to a new file when the script rebinds a name.
        self.earlier_files = [ref(file) for file in find_files()]
        self.argv, sys.argv = sys.argv, self.script["argv"]
        self.namespace["__file__"] = self.script["path"]
        if self.directory:
            sys.path.insert(0, self.directory)
            put_first(self.directory)
            forget_edited_siblings(self.directory)

    def __exit__(self, *_: object) -> None:
        global moved
        if os.getpid() != self.pid:
            return
        sys.argv = self.argv
        self.namespace.pop("__file__", None)
        if self.directory and self.directory in sys.path:
            sys.path.remove(self.directory)
            # The script's functions stay, and may import a sibling when they are called.
            if self.directory not in sys.path:
                sys.path.append(self.directory)
        log_handlers[:] = [each for each in root_handlers() if each not in self.earlier_handlers]
        moved = (self.cwd, Place(".")) if working_directory() != self.cwd else None
        earlier = {id(file()) for file in self.earlier_files}
        complete([file for file in find_files() if id(file) not in earlier])
