"""Gives the worker and its children a few seconds to finish, before they are killed."""
from __future__ import annotations

import os
from _signal import SIGTERM  # type: ignore[import]
from time import monotonic
from typing import TYPE_CHECKING

from ..common.messages import ENDING_SECONDS, pack
from ..common.processes import descendants, scan, send
from .loop import NEVER

if TYPE_CHECKING:
    from .cell import Cell
    from .worker_process import WorkerProcess

# Children are checked this often, and get at least this long after SIGTERM.
CHILD_CHECK_SECONDS = 0.03
CHILD_TERM_SECONDS = 0.5


class OrderlyEnd:
    def __init__(self, worker: WorkerProcess, cause: str, number: int) -> None:
        """`number` is the signal that caused the end, or 0."""
        self.worker = worker
        self.cause = cause
        self.number = number
        self.deadline = monotonic() + ENDING_SECONDS
        # When to check on the children. It is set once the worker has exited.
        self.check_at = NEVER
        self.activity: list[tuple[int, int, bool]] = []
        self.children_told = False
        # After an idle exit, the host is told which processes went with the kernel.
        self.processes: list[str] = []
        if cause == "idle":
            from .jobs import process_names
            self.processes = process_names(worker.pid)

    def tell_worker(self, cell: Cell, worker_knows: bool) -> None:
        # A cell that was interrupted may be saving its work, which another signal would cut short.
        if not worker_knows and (not cell.stopping if cell.running else self.number):
            self.worker.terminate()
        self.worker.orders.send(pack("exit", self.deadline))
        self.worker.stop_task()

    def is_complete(self, now: float) -> bool:
        return now >= self.deadline or now >= self.check_at and not self.check_children(now)

    def check_children(self, now: float) -> bool:
        """Returns whether any are left. They may finish their work, and then get SIGTERM."""
        children = [child for child in descendants(os.getpid(), scan())
                    if child.alive and child.pid not in self.worker.ends.spared]
        self.check_at = now + CHILD_CHECK_SECONDS
        activity = [(child.pid, child.ticks, child.running) for child in children]
        resting = activity == self.activity and not any(child.running for child in children)
        self.activity = activity
        if not self.children_told and (resting or now > self.deadline - CHILD_TERM_SECONDS):
            self.children_told = True
            for child in children:
                send(child.pid, SIGTERM)
        return bool(children)
