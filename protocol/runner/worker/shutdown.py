"""Lets the worker finish as a Python program does, in the little time that it has.

The interpreter's own shutdown follows. It is not enough alone: it waits for ever for a thread that
does not end, and may close a file before the object that still has to write to it.
"""
from __future__ import annotations

import gc
import sys
from _signal import ITIMER_REAL, SIGALRM, setitimer  # type: ignore[import]
from time import monotonic
from typing import Any, Callable

from . import signals
from .open_files import complete, find_files, flush
from .standard_library import StandardLibrary

with StandardLibrary():
    import atexit

# Of the time until the kill, this much is kept from threads, and this much from `atexit` handlers.
AFTER_THREADS_SECONDS = 1.0
AFTER_HANDLERS_SECONDS = 0.2
# How long each further handler gets once the time is up.
LATE_HANDLER_SECONDS = 0.02

# Set once the event loop has had tasks.
cancel_tasks: Callable[[], None] | None = None


class OutOfTime(BaseException):
    """The kernel is ending, and can't wait for this any longer."""


def give_up(*_: object) -> None:
    raise OutOfTime("the kernel is ending, and can't wait any longer")


def run_until(step: Callable[[], object], deadline: float, owns_alarm: bool) -> None:
    try:
        try:
            if owns_alarm:
                signals.handle_unguarded(SIGALRM, give_up)
                setitimer(ITIMER_REAL, max(deadline - monotonic(), LATE_HANDLER_SECONDS),
                          LATE_HANDLER_SECONDS)
            step()
        finally:
            if owns_alarm:
                setitimer(ITIMER_REAL, 0)
    except OutOfTime:
        pass
    except BaseException as error:
        signals.complain(error)


def drop_variables(namespace: dict[str, Any]) -> None:
    """The latest go first, and modules and definitions stay, because a `__del__` may use them."""
    for name in reversed(list(namespace)):
        lasting = issubclass(type(namespace.get(name)), (type(sys), type(flush), type))
        if not lasting and not str(name).startswith("__"):
            namespace.pop(name, None)


def finish(namespace: dict[str, Any], deadline: float, owns_alarm: bool) -> None:
    gc.unfreeze()
    files = find_files()
    # At once, in case a later step gets stuck where no signal reaches it.
    flush(files)
    if cancel_tasks:
        run_until(cancel_tasks, deadline - AFTER_THREADS_SECONDS, owns_alarm)
    threading: Any = sys.modules.get("threading")
    if hasattr(threading, "_shutdown"):
        run_until(threading._shutdown, deadline - AFTER_THREADS_SECONDS, owns_alarm)
        threading._shutdown = lambda: None
    run_until(atexit._run_exitfuncs, deadline - AFTER_HANDLERS_SECONDS, owns_alarm)
    if threading:
        # Threads that are still running will now miss their files and variables.
        threading.excepthook = lambda event: None
    complete(files)
    del files
    drop_variables(namespace)
