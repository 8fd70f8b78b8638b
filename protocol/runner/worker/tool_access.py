"""Which cell a thread, a task or a process works for. Only that cell's tools are open to it."""
from __future__ import annotations

from _thread import get_ident
from os import environ
from sys import _current_frames
from typing import Any

from ..common.messages import TURNS
from .import_hooks import add_adapter
from .standard_library import StandardLibrary

with StandardLibrary():
    from _contextvars import ContextVar  # type: ignore[import]

TURN_VARIABLE = "HOLDFAST_TURN"
# Tasks inherit this, and a forked child keeps it.
origin: Any = ContextVar("holdfast_cell")
latest = 0
# Threads that were there before the latest cell.
older: set[int] = set()
threading: Any = None


def current() -> int:
    """The count of the cell that the caller works for; 0 for one that has certainly ended."""
    cell = origin.get(None)
    if cell is None and threading:
        cell = getattr(threading.current_thread(), "_holdfast_cell", None)
    return int(latest * (get_ident() not in older) if cell is None else cell)


def begin_cell(count: int) -> None:
    global latest, older
    if not latest:
        add_adapter("threading", adapt_threads)
        add_adapter("concurrent.futures.thread", adapt_pools)
    latest, older = count, set(_current_frames())
    origin.set(count)
    environ[TURN_VARIABLE] = str(count % TURNS)


def adapt_threads(module: Any) -> None:
    global threading
    plain_start = module.Thread.start
    threading = module

    def start(self: Any) -> None:
        self._holdfast_cell = current()
        plain_start(self)

    module.Thread.start = start


def work_for(cell: int, function: Any, /, *arguments: object, **options: object) -> Any:
    origin.set(cell)
    return function(*arguments, **options)


def adapt_pools(module: Any) -> None:
    """A pool's threads outlive a cell, so its jobs work for the cell that submitted them."""
    plain_submit = module.ThreadPoolExecutor.submit

    def submit(self: Any, fn: Any, /, *arguments: object, **options: object) -> Any:
        # A subclass, such as the pool of interpreters, may run its jobs elsewhere.
        job = (work_for, current(), fn) if type(self) is module.ThreadPoolExecutor else (fn,)
        return plain_submit(self, *job, *arguments, **options)

    module.ThreadPoolExecutor.submit = submit
