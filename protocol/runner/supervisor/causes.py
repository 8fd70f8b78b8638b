"""The causes of a kernel's death, as `gone` words them."""
from __future__ import annotations

import _signal as signal  # type: ignore[import]
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..common.codec import Json

DETAILS = {"idle": "idle for too long", "timeout": "killed at the cell's deadline",
           "interrupt": "killed because it did not stop when interrupted", "closed": "closed",
           "exit": "exit code 0", "unknown": "its supervisor failed"}


def death_by_status(status: int) -> Json:
    if not os.WIFSIGNALED(status):
        return {"cause": "exit", "detail": f"exit code {os.WEXITSTATUS(status)}"}
    number = os.WTERMSIG(status)
    names = sorted(name for name, value in vars(signal).items()
                   if name.startswith("SIG") and "_" not in name and value == number)
    return {"cause": "signal", "detail": f"signal {number}" + (f" ({names[0]})" if names else "")}
