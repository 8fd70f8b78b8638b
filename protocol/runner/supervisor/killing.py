"""Kills the worker and every process that descends from it."""
from __future__ import annotations

import os
from _signal import SIGKILL  # type: ignore[import]
from select import POLLIN, poll
from time import monotonic
from typing import TYPE_CHECKING

from ..common.files import read_small
from ..common.processes import Process, descendants, scan, send

if TYPE_CHECKING:
    from .worker_process import WorkerProcess

# A process that is stuck in the system, say on a dead mount, must not hold up the report.
KILL_SECONDS = 1.5


def strays(worker: int, mark: str) -> list[Process]:
    """The best guess at the worker's descendants where orphans don't come back to us."""
    everyone = scan()
    found = [process for process in everyone if process.session == worker
             or mark in read_small(f"/proc/{process.pid}/environ").split("\0")]
    return found + [child for process in found for child in descendants(process.pid, everyone)]


def kill_processes(worker: WorkerProcess, mark: str) -> None:
    """`mark` is the entry that the worker's descendants have in their environment."""
    spared = worker.ends.spared
    if worker.pid == os.getpid():
        # This process could not fork a worker, but a cell's own fork may have worked since.
        for process in descendants(worker.pid, [each for each in scan() if each.pid not in spared]):
            send(process.pid, SIGKILL)
        return
    guessed = [] if worker.ends.collects_orphans else strays(worker.pid, mark)
    if worker.status is None:
        send(worker.pid, SIGKILL)
    send(-worker.pid, SIGKILL)
    for process in guessed:
        send(process.pid, SIGKILL)
    give_up = monotonic() + KILL_SECONDS
    signals = poll()
    signals.register(worker.signals, POLLIN)
    # The pid of our own child can't be reused before we reap it. Its children then become ours.
    while worker.reap():
        if worker.status is not None or monotonic() >= give_up:
            ours = [child for child in scan()
                    if child.parent == os.getpid() and child.pid not in spared]
            killed = [send(child.pid, SIGKILL) for child in ours]
            for child in ours:
                if child.group == child.pid:
                    send(-child.pid, SIGKILL)
            if not any(killed) or monotonic() >= give_up:
                return
        if signals.poll(max(0, give_up - monotonic()) * 1000):
            os.read(worker.signals, 4096)
