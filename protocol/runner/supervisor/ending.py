"""Ends a kernel at once: names the cause, kills its processes and settles its last cell."""
from __future__ import annotations

from _signal import SIGKILL  # type: ignore[import]
from typing import TYPE_CHECKING

from ..common import keeper_link
from ..common.codec import parse
from ..common.job import JOB, death_with
from ..common.messages import ADDRESS_VARIABLE
from .causes import DETAILS, death_by_status
from .cleanup import answer_disposers, remove_directory
from .killing import kill_processes
from .loop import NEVER

if TYPE_CHECKING:
    from ..common.codec import Json
    from .cell import Cell
    from .kernel import Kernel


def name_death(kernel: Kernel, cause: str, number: int) -> Json:
    if number and not JOB and keeper_link.machine_is_ending():
        return {"cause": keeper_link.end_of_machine(), "detail": "its machine was shut down"}
    if number:
        return JOB and death_with(JOB) or death_by_status(number)
    if cause == "idle" and kernel.leaving:
        from .jobs import describe
        kernel.worker.read_reports()
        return {"cause": cause, "detail": DETAILS[cause],
                "ended": describe(kernel.worker.last_threads, kernel.leaving.processes)}
    if cause:
        return {"cause": cause, "detail": DETAILS[cause]}
    status = kernel.worker.status or 0
    if status == SIGKILL and kernel.oom.has_struck():
        return {"cause": "oom", "detail": "killed for lack of memory"}
    return death_by_status(status)


def take_back(kernel: Kernel, cell: Cell) -> None:
    """Undoes the start of a cell that the worker never took, so a new kernel may be sent it."""
    kernel.cell = kernel.previous
    cell.close_texts()
    background = 0
    for verb, _, _, offset, _, data in filter(None, (parse(event[:-1]) for event in cell.log)):
        if verb == b"background":
            kernel.capture.add_background(b"", offset - background, data)
            background = offset + len(data)
        elif verb in (b"stdout", b"stderr"):
            kernel.capture.add_background(data)


def finish_cell(cell: Cell, death: Json) -> None:
    if death["cause"] == "closed":
        cell.finish("interrupted", "the kernel was closed", death)
    # A cell that was only asked to stop may go on for long, and then die of anything.
    elif death["cause"] == "interrupt" or cell.stopping == "timeout" and death["cause"] != "oom":
        death["cause"] = cell.stopping
        cell.finish(*cell.stopped_outcome(True), death)
    else:
        cell.finish("died", "the kernel died: " + death["detail"], death)


def end_kernel(kernel: Kernel, cause: str, number: int) -> None:
    killed_for_cell = not kernel.leaving and cause in ("timeout", "interrupt")
    if kernel.leaving:
        cause, number = kernel.leaving.cause, kernel.leaving.number
    death = name_death(kernel, cause, number)
    keeper_link.tell("end", death["cause"])
    # Kernels without an address must not take each other's processes for their own.
    address = kernel.directory.address or kernel.directory.incarnation
    kill_processes(kernel.worker, f"{ADDRESS_VARIABLE}={address}")
    if not killed_for_cell and cause != "unknown":
        kernel.worker.read_reports()
    cell = kernel.cell
    kernel.capture.switch(None)
    if death["cause"] == "signal":
        try:
            from .crash import report
            report(kernel)
        except ImportError:
            # A `once` command may have had no room for it.
            pass
    if cell and cell.running:
        if cell.begun or killed_for_cell or cause == "unknown":
            finish_cell(cell, death)
        else:
            take_back(kernel, cell)
    kernel.gone = dict(death, started=kernel.cell.number if kernel.cell else 0)
    kernel.idle.stop()
    if kernel.leaving:
        kernel.leaving.deadline = kernel.leaving.check_at = NEVER
    unread = kernel.capture.background and not kernel.discards_output
    unwanted = cause == "closed" or cause == "idle" and not (kernel.cell or kernel.operations)
    if unwanted and not unread or not kernel.leaves_record:
        remove_directory(kernel)
    else:
        from .death_record import leave_record
        leave_record(kernel, death)
    kernel.capture.save_at = NEVER
    if kernel.disposers:
        answer_disposers(kernel)
