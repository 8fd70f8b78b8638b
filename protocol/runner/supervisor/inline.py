"""The last resort, without fork or threads: worker and supervisor take turns in one process.

The cell runs in the main thread, and a timer's signal handler gives the supervisor a step.
"""
from __future__ import annotations

import _signal as signal  # type: ignore[import]
import os
import sys
from time import monotonic
from typing import TYPE_CHECKING, Callable

from ..common import libc
from ..common.codec import document
from ..common.descriptors import READ_BYTES
from ..worker.signals import on_sigint
from ..worker.worker import Worker
from .causes import DETAILS
from .kernel import TIMEOUT_GRACE_SECONDS
from .launch import WorkerEnds
from .loop import NEVER

if TYPE_CHECKING:
    from .cell import Cell
    from .supervisor import Supervisor

TICK_SECONDS = 0.005
# Processor time past the deadline after which a cell that is stuck in C code is ended.
BACKSTOP_SECONDS = 0.5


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
        self.supervisor: Supervisor
        self.worker: Worker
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
                self.supervisor.kernel.capture.store(pipe, data)
                at += len(data)
            if at:
                os.ftruncate(file, 0)
                os.lseek(file, 0, 0)

    def request_interrupt(self, *_: object) -> None:
        self.interrupt_due = True

    def tick(self, *_: object, exit_code: int | None = None) -> None:
        if self.busy or os.getpid() != self.ends.pid:
            return
        self.busy = True
        supervisor = self.supervisor
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + 100)
        try:
            self.collect()
            if exit_code is not None:
                supervisor.worker.status = (exit_code & 255) << 8
                supervisor.end("")
            self.serve(supervisor)
        finally:
            self.busy = False
            sys.setrecursionlimit(limit)
        if self.interrupt_due:
            self.interrupt_due = False
            on_sigint()

    def serve(self, supervisor: Supervisor) -> None:
        kernel = supervisor.kernel
        cell = kernel.cell
        assert cell
        kernel.capture.quiet_until = 0
        supervisor.step(0)
        while kernel.worker.reports.read():
            pass
        if kernel.gone:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_PROF, 0)
            supervisor.run()
            self.exit(0)
        left = (kernel.leaving.deadline if kernel.leaving else kernel.stop_time(cell)) - monotonic()
        if left < NEVER and cell.terms.get("on_timeout") == "interrupt" and not cell.stopping:
            left += TIMEOUT_GRACE_SECONDS
        signal.setitimer(signal.ITIMER_PROF, min(max(left, 0), 1e8) + BACKSTOP_SECONDS)

    def exit_in_order(self, code: int) -> None:
        self.tick(exit_code=code)
        self.exit(code)

    def with_backstop(self, output: int, cell: Cell) -> Callable[[], None]:
        """Wraps the worker so that SIGPROF prints the verdict as it ends the process.

        No Python runs while C code holds the interpreter, but faulthandler does: it prints the
        name of each function on the stack at the end of a line. So one is named as a frame.
        """
        import faulthandler
        verdict = {"cause": "timeout", "detail": DETAILS["timeout"], "started": cell.number}
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        faulthandler.register(signal.SIGPROF, output, False, True)

        def serve() -> None:
            self.worker.finish(self.worker.serve(), False)

        serve.__code__ = serve.__code__.replace(co_name=document(b"gone", verdict).decode().strip())
        return serve

    def run(self, supervisor: Supervisor, output: int) -> None:
        """Returns only if no cell came."""
        self.supervisor = supervisor
        kernel = supervisor.kernel
        while not kernel.cell and not kernel.gone:
            supervisor.step()
        if not kernel.cell or kernel.gone:
            return
        # From here on the cell handles its own children and signals.
        signal.set_wakeup_fd(-1)
        kernel.loop.forget(kernel.worker.signals)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        setattr(kernel.worker, "interrupt", self.request_interrupt)
        setattr(kernel.worker, "terminate", self.request_interrupt)
        setattr(os, "_exit", self.exit_in_order)
        self.worker = Worker(self.ends.far, kernel.directory.address, kernel.directory.path)
        serve = self.with_backstop(output, kernel.cell)
        kernel.cell.begun = True
        signal.signal(signal.SIGALRM, self.tick)
        self.tick()
        signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)
        serve()
        self.exit_in_order(0)
