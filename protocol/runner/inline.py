"""The last resort, without fork or threads: worker and supervisor take turns in one process.

The cell runs in the main thread, and a timer's signal handler gives the supervisor a step.
"""
from __future__ import annotations

import _signal as signal  # type: ignore[import]
import os
import sys
from time import monotonic
from typing import TYPE_CHECKING, Any

from . import libc
from .channel import READ_BYTES
from .codec import document
from .ending import DETAILS, INTERRUPT_GRACE_SECONDS, NEVER
from .launch import WorkerEnds
from .processes import descendants, scan, send
from .signals import on_sigint
from .worker import Worker

if TYPE_CHECKING:
    from .cell import Cell
    from .supervisor import Supervisor

TICK_SECONDS = 0.005
# Processor time past the deadline after which a cell that is stuck in C code is ended.
BACKSTOP_SECONDS = 0.5


def kill_children(ends: WorkerEnds) -> None:
    """A fork that failed at the start may have worked since."""
    everyone = [process for process in scan() if process.pid not in ends.spared]
    for process in descendants(os.getpid(), everyone):
        send(process.pid, signal.SIGKILL)


def memory_file() -> int:
    """A descriptor, or -1 if there are no memory files or their size is limited."""
    try:
        import resource
        if resource.getrlimit(resource.RLIMIT_FSIZE)[0] != resource.RLIM_INFINITY:
            return -1
        return os.memfd_create("output")
    except AttributeError:
        # Portable builds of Python leave it out.
        return libc.call("memfd_create", b"output", 1)
    except (OSError, ImportError):
        return -1


class Inline:
    def __init__(self) -> None:
        self.ends = ends = WorkerEnds()
        self.busy = self.interrupt_due = False
        self.exit = os._exit
        # Nobody could empty a full pipe while C code writes to it, so output goes to memory files.
        self.files: dict[int, int] = {}
        for at, pipe in ((3, ends.stdout), (4, ends.stderr)):
            if (file := memory_file()) >= 0:
                self.files[pipe] = file
                ends.far[at] = os.dup(file)

    def collect(self) -> None:
        for pipe, file in self.files.items():
            at = 0
            while data := os.pread(file, READ_BYTES, at):
                self.kernel.capture.store(pipe, data)
                at += len(data)
            if at:
                os.ftruncate(file, 0)
                os.lseek(file, 0, 0)

    def request_interrupt(self, cell: Cell) -> None:
        self.interrupt_due = True

    def tick(self, *_: object, exit_code: int | None = None) -> None:
        if self.busy or os.getpid() != self.ends.pid:
            return
        self.busy = True
        kernel = self.kernel
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + 100)
        try:
            self.collect()
            if exit_code is not None:
                kernel.worker_status = (exit_code & 255) << 8
                kernel.end("")
            self.serve(kernel)
        finally:
            self.busy = False
            sys.setrecursionlimit(limit)
        if self.interrupt_due:
            self.interrupt_due = False
            on_sigint()

    def serve(self, kernel: Supervisor) -> None:
        cell = kernel.cell
        assert cell
        kernel.capture.quiet_until = 0
        kernel.step(0)
        while kernel.reports.read():
            pass
        if not cell.running or not kernel.links:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_PROF, 0)
            kernel.run()
            self.exit(0)
        left = min(cell.deadline, cell.kill_at) - monotonic()
        if left < NEVER and cell.terms.get("on_timeout") == "interrupt" and not cell.stopping:
            left += INTERRUPT_GRACE_SECONDS
        signal.setitimer(signal.ITIMER_PROF, min(max(left, 0), 1e8) + BACKSTOP_SECONDS)

    def exit_in_order(self, code: int) -> None:
        self.tick(exit_code=code)
        self.exit(code)

    def with_backstop(self, output: int, cell: Cell) -> Any:
        """Wraps the worker so that SIGPROF prints the verdict as it ends the process.

        No Python runs while C code holds the interpreter, but faulthandler does: it prints the
        name of each function on the stack at the end of a line. So one is named as a frame.
        """
        import faulthandler
        verdict = {"cause": "timeout", "detail": DETAILS["timeout"], "started": cell.number}
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        faulthandler.register(signal.SIGPROF, output, False, True)

        def serve() -> None:
            self.worker.serve()

        serve.__code__ = serve.__code__.replace(co_name=document(b"gone", verdict).decode().strip())
        return serve

    def run(self, kernel: Supervisor, output: int) -> None:
        """Returns only if no cell came."""
        self.kernel = kernel
        while not kernel.cell and not kernel.gone:
            kernel.step()
        if not kernel.cell or kernel.gone:
            return
        # The cell's children and signals are its own affair.
        signal.set_wakeup_fd(-1)
        kernel.loop.forget(kernel.signals)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        setattr(kernel, "interrupt_worker", self.request_interrupt)
        setattr(os, "_exit", self.exit_in_order)
        self.worker = Worker(self.ends.far, kernel.directory)
        serve = self.with_backstop(output, kernel.cell)
        kernel.cell.begun = True
        signal.signal(signal.SIGALRM, self.tick)
        self.tick()
        signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)
        serve()
        self.exit_in_order(1)
