"""Lets `holdfast-sim chaos` find each kernel, and hold its cells as they start.

The caller's code is left as it is, so its line numbers and tracebacks are those of a real run.
"""
from __future__ import annotations

import _signal as signal  # type: ignore[import]
import builtins
import os
import sys

import holdfast_observer  # type: ignore[import]

# Every command on the target runs this file, and `typing` is slow to import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WORKER_DEPTH = 2


class CellGate:
    def __init__(self, observer: Any) -> None:
        self.observer = observer
        self.latest = ""

    def in_child(self) -> None:
        # The runner keeps its modules out of `sys.modules`, so only its frame can name the kernel.
        forker = sys._getframe(1)
        if self.observer.depth == WORKER_DEPTH and forker.f_code.co_name == "fork_worker":
            self.observer.say("kernel", forker.f_locals["directory"].incarnation)
            sys.addaudithook(self.audit)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """The worker compiles a cell after it has told the supervisor that the cell has begun."""
        if event != "compile" or self.observer.depth != WORKER_DEPTH:
            return
        name = arguments[1]
        if isinstance(name, str) and name.startswith("<cell ") and name != self.latest:
            self.latest = name
            try:
                self.observer.hold("cell_delivered")
            except OSError:
                # An earlier cell closed every descriptor, which must not fail this one.
                pass


def enter(target: str) -> str:
    """Returns the runner's program."""
    directory = os.getcwd()
    holdfast_observer.enter(0, 0, ("HOLDFAST_CHAOS", target))
    if target == "local":
        os.chdir(directory)
    if target != "docker":
        # The observer's handler uses up all memory, and only a container has a limit on that.
        signal.signal(signal.SIGUSR1, signal.SIG_DFL)
    os.register_at_fork(after_in_child=CellGate(vars(builtins).pop("observer")).in_child)
    return sys.argv[2]
