"""Stops a cell, and ends a kernel: kills its processes, names the cause, and leaves a record."""
from __future__ import annotations

import _signal as signal  # type: ignore[import]
import os
from select import POLLIN, poll
from time import monotonic
from typing import TYPE_CHECKING

from .channel import ADDRESS_VARIABLE
from .disposal import remove
from .journal import Journal
from .machine import oom_kills
from .processes import scan, send, strays

if TYPE_CHECKING:
    from .cell import Cell
    from .codec import Json
    from .supervisor import Supervisor

NEVER = float("inf")
INTERRUPT_GRACE_SECONDS = 2.0
# A process that is stuck in the system, say on a dead mount, must not hold up the report.
KILL_SECONDS = 1.5
# How long a dead kernel's supervisor waits for its link, if the log is on disk or if it is not.
FLUSH_SECONDS = 10.0
UNSAVED_SECONDS = 600.0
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


def stopped(cell: Cell, killed: bool) -> tuple[str, str]:
    """The status and error of a cell that was asked to stop."""
    ending = " and its kernel was killed" if killed else ""
    if cell.stopping == "timeout":
        return "timeout", f"the cell timed out after {cell.terms['timeout']:g} s{ending}"
    return "interrupted", "the cell was interrupted" + ending


def read_reports(kernel: Supervisor) -> None:
    """A cell that has already ended keeps its result."""
    kernel.begun.read()
    while kernel.reports.read() and kernel.reports.buffer:
        pass


def ask_to_stop(kernel: Supervisor, cell: Cell, reason: str) -> None:
    read_reports(kernel)
    if cell.running and not cell.stopping:
        cell.stopping = reason
        cell.kill_at = monotonic() + INTERRUPT_GRACE_SECONDS
        # A worker that has yet to begin is signalled when it does.
        if cell.in_worker:
            kernel.interrupt_worker(cell)


def enforce_deadline(kernel: Supervisor, cell: Cell) -> None:
    read_reports(kernel)
    if not cell.running:
        return
    if monotonic() < cell.kill_at and cell.terms.get("on_timeout") == "interrupt":
        cell.deadline = NEVER
        ask_to_stop(kernel, cell, "timeout")
    else:
        cell.stopping = cell.stopping or "timeout"
        kernel.end(cell.stopping)


def kill_processes(kernel: Supervisor) -> None:
    worker = kernel.worker
    if worker.pid == os.getpid():
        from .inline import kill_children
        return kill_children(worker)
    mark = f"{ADDRESS_VARIABLE}={kernel.directory.address}"
    guessed = [] if worker.collects_orphans else strays(worker.pid, mark)
    if kernel.worker_status is None:
        send(worker.pid, signal.SIGKILL)
    send(-worker.pid, signal.SIGKILL)
    for process in guessed:
        send(process.pid, signal.SIGKILL)
    give_up = monotonic() + KILL_SECONDS
    signals = poll()
    signals.register(kernel.signals, POLLIN)
    # The pid of our own child can't be reused before we reap it. Its children then become ours.
    while kernel.reap():
        if kernel.worker_status is not None or monotonic() >= give_up:
            ours = [child for child in scan()
                    if child.parent == os.getpid() and child.pid not in worker.spared]
            killed = [send(child.pid, signal.SIGKILL) for child in ours]
            for child in ours:
                if child.group == child.pid:
                    send(-child.pid, signal.SIGKILL)
            if not any(killed) or monotonic() >= give_up:
                return
        if signals.poll(max(0, give_up - monotonic()) * 1000):
            os.read(kernel.signals, 4096)


def name_death(kernel: Supervisor, cause: str, number: int) -> Json:
    if number:
        return death_by_status(number)
    if cause:
        return {"cause": cause, "detail": DETAILS[cause]}
    status = kernel.worker_status or 0
    if status == signal.SIGKILL and oom_kills(kernel.oom_counter) > kernel.oom_before:
        return {"cause": "oom", "detail": "killed for lack of memory"}
    return death_by_status(status)


def finish_cell(kernel: Supervisor, cell: Cell, death: Json, worker_died: bool) -> None:
    if worker_died and not cell.begun:
        # The worker was dying when the cell came, so the host may send that to a new kernel.
        kernel.cell = kernel.previous
        return
    kernel.capture.switch(None)
    if death["cause"] == "closed":
        cell.finish("interrupted", "the kernel was closed", death)
    elif cell.stopping and death["cause"] != "oom":
        death["cause"] = cell.stopping
        cell.finish(*stopped(cell, True), death)
    else:
        cell.finish("died", "the kernel died: " + death["detail"], death)


def stop_listening(kernel: Supervisor) -> None:
    for listener in kernel.directory.listeners:
        kernel.loop.forget(listener.fileno())
    kernel.directory.close()
    kernel.exit_at = monotonic() + FLUSH_SECONDS


def remove_directory(kernel: Supervisor) -> None:
    # Once it is removed, the name may become another kernel's.
    path, kernel.directory.path = kernel.directory.path, ""
    if path:
        remove(path)
    stop_listening(kernel)


def leave_record(kernel: Supervisor, cell: Cell, death: Json) -> None:
    directory = kernel.directory
    journal = cell.journal or Journal(directory.path, cell.number)
    journal.sweep(journal.result)
    remove(directory.path + "/lib")
    if not journal.saved:
        journal.save_log(cell.log)
    if directory.overwrite(directory.record(cell.number, death)) and journal.saved:
        remove(directory.path + "/rpc")
        remove(directory.path + "/socket")
        stop_listening(kernel)
    else:
        # The disk is full or gone, so the log is served from memory for a while.
        kernel.exit_at = monotonic() + UNSAVED_SECONDS


def end_kernel(kernel: Supervisor, cause: str, number: int) -> None:
    death = name_death(kernel, cause, number)
    kill_processes(kernel)
    if not cause:
        read_reports(kernel)
    if kernel.cell and kernel.cell.running:
        finish_cell(kernel, kernel.cell, death, not cause)
    cell = kernel.cell
    kernel.gone = dict(death, started=cell.number if cell else 0)
    kernel.idle_at = NEVER
    directory = kernel.directory
    if cause == "closed" or cause == "idle" and not cell or not kernel.leaves_record:
        remove_directory(kernel)
    elif cell:
        leave_record(kernel, cell, death)
    else:
        Journal(directory.path, 0).sweep()
        directory.overwrite(directory.record(0, death))
        remove(directory.path + "/socket")
        stop_listening(kernel)
