"""Notes the state of the user's modules as they are imported. Loading this module starts that."""
from __future__ import annotations

import os
import sys
from typing import Any

from ..common import loader
from . import context

STANDARD_LIBRARY = os.path.dirname(getattr(os, "__file__", "")) + "/"
SourceFileLoader = sys.modules["_frozen_importlib_external"].SourceFileLoader
plain_stats = SourceFileLoader.path_stats


def look_for_edits() -> None:
    if "worker.stale_modules" in loader.sources:
        from .stale_modules import look
        context.before_cell["stale"] = look
        look()


def path_stats(self: Any, path: str) -> Any:
    """Python looks at a file as it imports it, so noting what it saw costs no system call."""
    stats = plain_stats(self, path)
    if "-packages/" not in str(path) and not str(path).startswith(STANDARD_LIBRARY):
        context.imported[getattr(self, "name", "")] = path, stats
        context.before_cell.setdefault("stale", look_for_edits)
    return stats


SourceFileLoader.path_stats = path_stats
