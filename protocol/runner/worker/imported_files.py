"""Notes the state of the user's modules as they are imported. Loading this module starts that."""
from __future__ import annotations

import os
import sys
from typing import Any

from ..common import loader
from . import context

STANDARD_LIBRARY = os.path.dirname(getattr(os, "__file__", "")) + "/"
SourceFileLoader = sys.modules["_frozen_importlib_external"].SourceFileLoader
plain_stats, plain_exec = SourceFileLoader.path_stats, SourceFileLoader.exec_module


def is_users(path: object) -> bool:
    return "-packages/" not in str(path) and not str(path).startswith(STANDARD_LIBRARY)


def look_for_edits() -> None:
    if "worker.stale_modules" in loader.sources:
        from .stale_modules import look
        context.before_cell["stale"] = look
        look()


def path_stats(self: Any, path: str) -> Any:
    """Python looks at a file as it imports it, so noting what it saw costs no system call."""
    stats = plain_stats(self, path)
    if is_users(path):
        context.imported[getattr(self, "name", "")] = path, stats
        context.before_cell.setdefault("stale", look_for_edits)
    return stats


def exec_module(self: Any, module: Any) -> Any:
    if "worker.module_state" not in loader.sources or type(module) is not type(sys) or (
            not is_users(getattr(self, "path", STANDARD_LIBRARY))):
        return plain_exec(self, module)
    from .module_state import Importing
    with Importing(module, getattr(self, "name", "")):
        return plain_exec(self, module)


# Tracebacks and warnings skip the frames of that file, so they stay as they were.
exec_module.__code__ = exec_module.__code__.replace(co_filename=plain_exec.__code__.co_filename)
SourceFileLoader.path_stats, SourceFileLoader.exec_module = path_stats, exec_module
