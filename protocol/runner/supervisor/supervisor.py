"""The supervisor's main loop: passes messages, signals and timers to the kernel and its links."""
from __future__ import annotations

import os
from _signal import SIGTERM  # type: ignore[import]
from time import monotonic
from typing import TYPE_CHECKING

from ..common import loader
from .frames import greeting
from .kernel import Kernel
from .listener import Listener
from .loop import NEVER, Loop
from .worker_process import WorkerProcess

if TYPE_CHECKING:
    from ..common.codec import Json
    from ..common.messages import Message
    from ..common.wire_files import Part
    from .cell import Cell
    from .directory import Directory
    from .launch import WorkerEnds
    from .link import Link
    from .peer import Peer

# The code for a kernel's death is compiled this long after its start, where it delays neither.
PRELOAD_SECONDS = 0.1


class Supervisor:
    kernel_type = Kernel

    def __init__(self, directory: Directory, ends: WorkerEnds, secrets: list[str],
                 claim: float | None, inherited: list[Message]) -> None:
        self.loop = Loop()
        self.links: list[Link] = []
        self.preload_at = monotonic() + PRELOAD_SECONDS
        self.worker: WorkerProcess = WorkerProcess(self.loop, ends, self.on_report,
                                                   self.on_sigterm, self.on_signals)
        self.kernel: Kernel = self.kernel_type(directory, self.worker, secrets, claim, self.follow)
        self.kernel.capture.on_tail = self.on_tail
        for text in inherited:
            self.kernel.capture.add_background(*text)
        Listener(self.loop, directory, self.on_request)

    def run(self) -> None:
        kernel = self.kernel
        try:
            while not kernel.gone or monotonic() < kernel.exit_at and (
                    self.links or kernel.directory.listening()):
                self.step()
        except Exception:
            self.end("unknown")
            self.step(0)

    def step(self, longest: float = NEVER) -> None:
        """Waits for one round of events, and handles them."""
        now = monotonic()
        kernel = self.kernel
        cell = kernel.cell
        running = cell and cell.running
        wake = min(self.preload_at, kernel.oom.due, kernel.exit_at, kernel.idle.expires_at,
                   kernel.idle.check_at, kernel.capture.save_at)
        if kernel.leaving:
            wake = min(wake, kernel.leaving.deadline, kernel.leaving.check_at)
        for link in self.links:
            if link.due < wake:
                wake = link.due
        for flow in kernel.flows.values():
            wake = min(wake, flow.due)
        if cell and running:
            wake = min(wake, kernel.stop_time(cell), cell.flush_at if cell.unflushed else wake)
        quiet = kernel.capture.quiet_until
        self.loop.wait(min(longest, (min(wake, quiet) if now < quiet else wake) - now), now < quiet)
        now = monotonic()
        if now >= wake:
            self.on_time(now)
        if kernel.flows:
            for flow in list(kernel.flows.values()):
                flow.pump()
        self.pump_links()
        if cell and running and not cell.running:
            # The report `begun` may still be in its pipe. Reading it sooner would delay the result.
            self.worker.begun.read()

    def pump_links(self) -> None:
        for link in self.links[:]:
            if not link.closed:
                link.pump()
            if link.closed:
                self.links.remove(link)

    def on_time(self, now: float) -> None:
        kernel = self.kernel
        if kernel.leaving and kernel.leaving.is_complete(now):
            self.end("")
        cell = kernel.cell
        if cell and cell.running:
            if cell.unflushed and now >= cell.flush_at:
                cell.flush()
            if now >= kernel.stop_time(cell) and kernel.enforce_deadline(cell):
                self.end(cell.stopping)
        elif now >= min(kernel.idle.expires_at, kernel.idle.check_at):
            self.on_idle(now)
        if now >= kernel.capture.save_at:
            kernel.save_background()
        if now >= kernel.oom.due:
            kernel.oom.on_time(now)
        if now >= self.preload_at:
            self.preload_at = NEVER
            from . import ending  # noqa: F401
            if kernel.cell:
                from . import orderly_end  # noqa: F401
            if kernel.leaves_record:
                from . import death_record  # noqa: F401

    def on_idle(self, now: float) -> None:
        kernel = self.kernel
        if kernel.cell:
            background = kernel.capture.background
            kernel.idle.check_jobs(now, background.total if background else 0)
        if now >= kernel.idle.expires_at:
            self.leave("idle")

    def on_tail(self, cell: Cell, verb: bytes) -> None:
        if "flow" in loader.packs:
            from .whole_output import keep
            keep(self.kernel, cell, verb)

    def on_report(self, peer: Peer, message: Message) -> None:
        kernel = self.kernel
        cell = kernel.cell
        if message[0] == "operation":
            return self.on_request(peer, message)
        if message[0] == "leaving":
            self.worker.last_threads = message[1]
            return self.on_sigterm()
        if not cell or not cell.running or message[1] != cell.count:
            return
        cell.begun = cell.in_worker = True
        kernel.previous = None
        if message[0] == "done":
            kernel.oom.count(monotonic())
            self.on_done(cell, message[2:])
        elif cell.stopping and monotonic() < cell.kill_at:
            self.worker.interrupt(cell.start_time)
        kernel.oom.outlived = kernel.oom.counted

    def on_done(self, cell: Cell, outcome: Message) -> None:
        self.kernel.finish(cell, *outcome)

    def on_sigterm(self) -> None:
        self.leave("signal", SIGTERM, True)

    def on_signals(self, numbers: set[int], children_left: bool) -> None:
        leaving = self.kernel.leaving
        if self.worker.status is None:
            if numbers:
                self.leave("signal", numbers.pop())
            else:
                self.kernel.oom.recount()
        elif leaving and children_left and not self.kernel.gone:
            leaving.check_at = min(leaving.check_at, monotonic())
        else:
            self.end("")

    def on_request(self, peer: Peer, message: Message) -> None:
        kernel = self.kernel
        verb = message[0]
        if verb not in ("attach", "probe", "dispose"):
            from .requests import serve
            serve(kernel, peer, message)
        elif message[1] not in (None, kernel.directory.incarnation):
            peer.close()
        elif verb == "attach":
            self.attach(peer, *message[2:])
        elif verb == "probe":
            peer.outbox.attempt(b".")
            peer.close()
        else:
            self.dispose(peer, any(message[2:]))

    def attach(self, command: Peer, request: Json, given: bytes | list[Part]) -> None:
        kernel = self.kernel
        link: Link
        if isinstance(given, list):
            from ..common.wire_files import load
            frames = load(kernel.directory.path, given)
            if frames is None:
                return command.send("resend")
            given = frames
        if request.get("wire") == "files":
            from .files_link import FilesLink
            link = FilesLink(kernel, request, command)
        else:
            from .stream_link import StreamLink
            link = StreamLink(kernel, request, command.fds, command)
            command.fds = []
        # A variable that was not withheld is there already, and only has to be masked from now on.
        passed = filter(None, map(os.environ.get, request.get("pass_env") or ()))
        kernel.secrets += [value for value in passed if value not in kernel.secrets]
        for old in self.links:
            if old.displaceable and not (old.closed or request.get("aside")):
                old.close()
        self.greet(link, given)

    def greet(self, link: Link, frames: bytes) -> None:
        self.links.append(link)
        link.notes.append(greeting(self.kernel))
        link.feed(frames)

    def follow(self, number: int) -> None:
        for link in self.links:
            link.cell, link.index = number, 0

    def dispose(self, command: Peer, keep_output: bool) -> None:
        """The command is answered when the kernel has ended."""
        from .cleanup import answer_disposers
        kernel = self.kernel
        kernel.discards_output |= not keep_output
        kernel.disposers.append(command)
        if kernel.gone:
            answer_disposers(kernel)
        else:
            self.leave("closed")

    def leave(self, cause: str, number: int = 0, worker_knows: bool = False) -> None:
        """Ends the kernel in order. A worker that has run no cell has nothing to finish."""
        kernel = self.kernel
        if not kernel.cell:
            self.end(cause, number)
        elif not kernel.leaving and not kernel.gone:
            from .orderly_end import OrderlyEnd
            kernel.idle.stop()
            kernel.leaving = OrderlyEnd(self.worker, cause, number)
            kernel.leaving.tell_worker(kernel.cell, worker_knows)

    def end(self, cause: str, number: int = 0) -> None:
        """Ends the kernel at once. Without a cause, the worker's exit status gives it."""
        if not self.kernel.gone:
            from .ending import end_kernel
            end_kernel(self.kernel, cause, number)
