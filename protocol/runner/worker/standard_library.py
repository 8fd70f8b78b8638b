"""Lets the runner import the standard library whatever the working directory holds."""
from __future__ import annotations

import sys
from os import listdir
from os.path import exists
from typing import Any

from ..common.loader import standard_path


def find_folder() -> tuple[str, set[str]]:
    for folder in standard_path:
        if exists(folder + "/traceback.py") or exists(folder + "/traceback.pyc"):
            return folder, {name.partition(".")[0] for name in listdir(folder)}
    return "", set()


FOLDER, NAMES = find_folder()
# How many `with` blocks are open.
depth = 0


def is_foreign(module: Any) -> bool:
    """Whether something other than the standard module stands under its name."""
    if not isinstance(module, type(sys)):
        return True
    return not (vars(module).get("__file__") or FOLDER).startswith(FOLDER)


class StandardLibrary:
    """Inside `with`, imports see neither the cells' path nor their namesakes of its modules."""

    def __enter__(self) -> None:
        global depth
        modules = sys.modules
        self.path = getattr(sys, "path", [])
        self.before = NAMES.intersection(modules)
        self.hidden = {name: modules.pop(name) for name in self.before if is_foreign(modules[name])}
        # Last, not absent: another thread may be importing from there.
        sys.path = standard_path + (self.path if isinstance(self.path, list) else [])
        depth += 1

    def __exit__(self, *_: object) -> None:
        global depth
        depth -= 1
        sys.path = self.path
        for name in NAMES.intersection(sys.modules) - self.before:
            # A later import by a cell should still find the user's file.
            if exists(name + ".py") or exists(name + "/__init__.py"):
                del sys.modules[name]
        sys.modules.update(self.hidden)
