"""Owns a kernel: admits cells, keeps their logs and deadlines, and outlives the worker."""
from __future__ import annotations

import _signal as signal  # type: ignore[import]
import os
from _socket import socket
from sys import version_info
from time import monotonic
from typing import TYPE_CHECKING

from .capture import Capture
from .cell import Cell
from .channel import credentials, pack
from .codec import assemble, document, frame, from_json
from .link import StreamLink
from .loop import NEVER, Loop, Outbox, Peer
from .machine import find_oom_counter, is_dying, oom_kills

if TYPE_CHECKING:
    from .channel import Message
    from .codec import Json
    from .directory import Directory
    from .launch import WorkerEnds
    from .link import Link

# A kernel is not idle while the pieces of a large cell are still coming.
UPLOAD_SECONDS = 30.0
# The count of OOM kills is read at most this often. No kill takes less time.
OOM_SECONDS = 0.02
# And at least this often, or a neighbour's would be taken for the cause of a much later death.
OOM_WATCH_SECONDS = 1.0
# The code for a death is compiled this long after the start: not in the way of either.
PRELOAD_SECONDS = 0.1
# Cells whose pieces, or whose refusal, are remembered.
PARTIAL_CELLS = 4
REFUSED_CELLS = 1024


class Supervisor:
    cell_type = Cell
    leaves_record = True

    def __init__(self, directory: Directory, worker: WorkerEnds, secrets: list[str],
                 claim: float | None) -> None:
        self.directory = directory
        self.worker = worker
        self.secrets = secrets
        self.loop = loop = Loop()
        self.links: list[Link] = []
        self.cell: Cell | None = None
        # Kept until `cell` has begun, in case it never does.
        self.previous: Cell | None = None
        self.fence = 0
        self.refused: dict[int, None] = {}
        self.pieces: dict[int, bytearray] = {}
        self.gone: Json | None = None
        self.worker_status: int | None = None
        self.idle_at = monotonic() + (NEVER if claim is None else claim)
        self.preload_at = monotonic() + PRELOAD_SECONDS
        self.exit_at = NEVER
        self.oom_counter = find_oom_counter()
        self.oom_before = self.oom_latest = oom_kills(self.oom_counter)
        self.oom_read_at = monotonic()
        self.oom_watch_at = self.oom_read_at + OOM_WATCH_SECONDS if self.oom_counter else NEVER
        self.orders = Outbox(loop, worker.orders)
        self.begun = Peer(loop, worker.begun, self.on_report, False)
        self.reports = Peer(loop, worker.reports, self.on_report)
        self.capture = Capture(loop, worker.stdout, worker.stderr)
        for listener in directory.listeners:
            self.listen(listener)
        self.signals = -1
        self.watch_signals()

    def watch_signals(self) -> None:
        self.signals, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda *_: None)
        self.loop.watch(self.signals, self.on_signals)
        # The worker may have died already.
        os.write(writer, bytes([signal.SIGCHLD]))

    def on_signals(self) -> None:
        try:
            numbers = set(os.read(self.signals, 4096)) - {signal.SIGCHLD}
        except BlockingIOError:
            return
        self.reap()
        if self.worker_status is not None:
            self.end("")
        elif numbers:
            self.end("signal", numbers.pop())

    def reap(self) -> bool:
        """Collects dead children, adopted ones too. Returns whether any child is left."""
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == self.worker.pid and self.worker_status is None:
                    self.worker_status = child[1]
        except ChildProcessError:
            return False
        return True

    def end(self, cause: str, number: int = 0) -> None:
        """Ends the kernel. Without a cause, the worker's exit status gives it."""
        if not self.gone:
            from .ending import end_kernel
            end_kernel(self, cause, number)

    def run(self) -> None:
        try:
            while not self.is_over():
                self.step()
        except Exception:
            self.end("unknown")
            self.step(0)

    def is_over(self) -> bool:
        return bool(self.gone) and (
            not (self.links or self.directory.listeners) or monotonic() >= self.exit_at)

    def step(self, longest: float = NEVER) -> None:
        now = monotonic()
        cell = self.cell
        running = cell and cell.running
        wake = min(self.preload_at, self.oom_watch_at, self.exit_at, self.idle_at)
        for link in self.links:
            if link.due < wake:
                wake = link.due
        if cell and running:
            wake = min(wake, cell.deadline, cell.kill_at, cell.flush_at if cell.unflushed else wake)
        quiet = self.capture.quiet_until
        self.loop.wait(min(longest, (min(wake, quiet) if now < quiet else wake) - now), now < quiet)
        now = monotonic()
        if now >= wake:
            self.on_time(now)
        for link in self.links[:]:
            link.pump()
        if cell and running and not cell.running:
            # Only now, with the result on its way: the word `begun` may still be in its pipe.
            self.begun.read()

    def on_time(self, now: float) -> None:
        cell = self.cell
        if cell and cell.running:
            if cell.unflushed and now >= cell.flush_at:
                cell.flush()
            if now >= min(cell.deadline, cell.kill_at):
                from .ending import enforce_deadline
                enforce_deadline(self, cell)
        elif now >= self.idle_at:
            self.end("idle")
        if now >= self.oom_watch_at:
            self.oom_watch_at = now + OOM_WATCH_SECONDS
            if self.oom_latest > self.oom_before and not is_dying(self.worker.pid):
                self.oom_before = self.oom_latest
            self.count_oom_kills(now)
        if now >= self.preload_at:
            self.preload_at = NEVER
            from . import ending  # noqa: F401

    def listen(self, listener: socket) -> None:
        self.loop.watch(listener.fileno(), lambda: self.accept(listener))

    def accept(self, listener: socket) -> None:
        try:
            connection = socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
        except OSError as error:
            from .visitors import survive_accept
            return survive_accept(error)
        pid, user = credentials(connection)
        if user != os.geteuid():
            from .visitors import is_descendant
            if not is_descendant(pid):
                return connection.close()
        Peer(self.loop, connection.fileno(), self.on_visit).connection = connection

    def on_visit(self, peer: Peer, message: Message) -> None:
        if message[0] != "attach":
            from .visitors import serve
            serve(self, peer, message)
        elif message[1] in (None, self.directory.incarnation):
            self.attach(peer, *message[2:])
        else:
            peer.close()

    def attach(self, command: Peer, request: Json, rest: bytes) -> None:
        link: Link
        if request.get("wire") == "files":
            from .files_link import FilesLink
            link = FilesLink(self, request, command)
        else:
            link = StreamLink(self, request, command.fds, command)
            command.fds = []
        for old in self.links[:]:
            if old.displaceable:
                old.close()
        self.greet(link, rest)

    def greet(self, link: Link, rest: bytes) -> None:
        self.links.append(link)
        cell = self.cell
        if not self.gone:
            remaining = None
            if cell and cell.running:
                # Once the host has heard of the start, it can't be taken back.
                cell.begun = True
                if cell.deadline < NEVER or cell.stopping:
                    remaining = 0 if cell.stopping == "timeout" else max(
                        0, min(cell.deadline, cell.kill_at) - monotonic())
            link.notes.append(document(b"hello", {
                "dir": self.directory.path, "incarnation": self.directory.incarnation,
                "machine": self.directory.machine, "pid": self.worker.pid,
                "python": "%d.%d.%d" % version_info[:3], "fence": self.fence,
                "started": cell.number if cell else 0,
                "token": cell.terms.get("token", "") if cell else "",
                "remaining": remaining, "secrets": self.secrets}))
        link.feed(rest)

    def on_frame(self, link: Link, verb: bytes, number: int, index: int, offset: int, total: int,
                 payload: bytes) -> None:
        cell = self.cell
        if self.gone:
            return
        if verb == b"cell":
            self.on_piece(link, number, offset, total, payload)
        elif verb == b"reply":
            if cell and cell.number == number and cell.calls:
                cell.calls.take_piece(index, offset, total, payload)
        elif verb == b"ping":
            link.notes.append(frame(b"pong", 0, index))
        elif verb in (b"interrupt", b"orphan"):
            if not cell or cell.number != number:
                self.refuse(link, number)
            elif cell.running and verb == b"orphan":
                from .calls import ORPHANED, calls_of
                calls_of(cell).refuse_all(ORPHANED)
            elif cell.running:
                from .ending import ask_to_stop
                ask_to_stop(self, cell, "interrupt")

    def refuse(self, link: Link, number: int) -> None:
        """Says `refused`, unless the cell is an old one that may have run."""
        if number > (self.cell.number if self.cell else 0) or number in self.refused:
            self.fence = max(self.fence, number)
            self.refused[number] = None
            if len(self.refused) > REFUSED_CELLS:
                del self.refused[next(iter(self.refused))]
            link.notes.append(frame(b"refused", number))

    def on_piece(self, link: Link, number: int, offset: int, total: int, payload: bytes) -> None:
        if number <= self.fence:
            if offset + len(payload) == total:
                self.refuse(link, number)
            return
        pieces = self.pieces.setdefault(number, bytearray())
        data = assemble(pieces, offset, total, payload)
        if data is None:
            self.idle_at = max(self.idle_at, monotonic() + UPLOAD_SECONDS)
            if len(self.pieces) > PARTIAL_CELLS:
                del self.pieces[min(self.pieces)]
            return
        del self.pieces[number]
        last = self.cell
        try:
            terms = from_json(data)
            if last and last.running or not isinstance(terms["code"], str):
                raise ValueError("the cell can't start")
            float(terms.get("idle_timeout") or 0)
            cell = self.cell_type(number, last.count + 1 if last else 1, terms)
        except (ValueError, TypeError, LookupError):
            return self.refuse(link, number)
        self.start(cell, data if link.files else None)

    def start(self, cell: Cell, request_file: bytes | None) -> None:
        last = self.previous = self.cell
        self.cell, self.fence, self.idle_at = cell, cell.number, NEVER
        # On disk first: `gone.started` may be too high after a crash, but never too low.
        self.directory.overwrite(b"%020d" % cell.number)
        if last and last.journal:
            last.journal.sweep()
            last.journal.saved = False
        if request_file and self.directory.path:
            from .journal import Journal
            cell.journal = Journal(self.directory.path, cell.number)
            cell.journal.save_request(request_file)
        self.count_oom_kills(cell.start_time)
        self.capture.switch(cell)
        terms = cell.terms
        self.orders.send(pack(cell.count, terms.pop("code"), terms.get("tools"),
                              terms.get("tools_module")))
        for link in self.links:
            link.cell, link.index = cell.number, 0

    def count_oom_kills(self, now: float) -> None:
        """The count becomes `oom_before` once the worker has shown that it was not among them."""
        if now > self.oom_read_at + OOM_SECONDS:
            self.oom_read_at, self.oom_latest = now, oom_kills(self.oom_counter)

    def on_report(self, _: Peer, message: Message) -> None:
        cell = self.cell
        if not cell or not cell.running or message[1] != cell.count:
            return
        cell.begun = cell.in_worker = True
        self.previous = None
        if message[0] == "done":
            self.count_oom_kills(monotonic())
            self.finish(cell, *message[2:])
        elif cell.stopping:
            self.interrupt_worker(cell)
        self.oom_before = self.oom_latest

    def interrupt_worker(self, cell: Cell) -> None:
        from .processes import interrupt
        interrupt(self.worker.pid, cell.start_time)

    def finish(self, cell: Cell, error: str | None, value: Message, traceback: Message) -> None:
        self.capture.switch(None)
        if traceback:
            cell.write(b"stderr", *traceback)
        if value:
            cell.write(b"value", *value)
        if cell.stopping:
            from .ending import stopped
            cell.finish(*stopped(cell, False))
        else:
            cell.finish("success" if error is None else "error", error or "")
        idle = cell.terms.get("idle_timeout")
        self.idle_at = NEVER if idle is None else monotonic() + float(idle)
