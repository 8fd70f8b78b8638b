"""Finds the code that has called into the runner."""
from __future__ import annotations

import sys
from typing import Any

from ..common.loader import FILE_PREFIX


def calling_frame() -> Any:
    """The nearest frame that is neither the runner's nor IPython's."""
    frame = sys._getframe()
    while frame.f_back and (frame.f_code.co_filename.startswith(FILE_PREFIX)
                            or str(frame.f_globals.get("__name__")).startswith("IPython.")):
        frame = frame.f_back
    return frame
