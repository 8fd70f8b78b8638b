"""The worker as its supervisor sees it: orders to it, reports from it, signals and its exit."""
from __future__ import annotations

import _signal as signal  # type: ignore[import]
import os
from _socket import CMSG_SPACE
from typing import TYPE_CHECKING, Callable

from ..common.descriptors import READ_BYTES
from .loop import Outbox
from .peer import Peer

if TYPE_CHECKING:
    from .launch import WorkerEnds
    from .loop import Loop
    from .peer import MessageHandler

# More than the stacks of the hundred threads that faulthandler lists at most.
CRASH_BYTES = 1 << 21


class WorkerProcess:
    def __init__(self, loop: Loop, ends: WorkerEnds, on_report: MessageHandler,
                 on_sigterm: Callable[[], None],
                 on_signals: Callable[[set[int], bool], None]) -> None:
        """`on_sigterm` is about the worker. `on_signals` gets the supervisor's own signals, less
        SIGCHLD, and whether it has any child left."""
        self.loop = loop
        self.ends = ends
        self.pid = ends.pid
        self.status: int | None = None
        # The names of the threads that were still running when the worker began to end.
        self.last_threads: list[str] = []
        # What faulthandler wrote as the worker crashed.
        self.crash = b""
        self.on_sigterm = on_sigterm
        self.on_signals = on_signals
        self.orders = Outbox(loop, ends.orders)
        self.begun = Peer(loop, ends.begun, on_report, False)
        self.reports = Peer(loop, ends.reports, on_report)
        loop.watch(ends.terminated, self.read_terminated)
        self.signals, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda *_: None)
        loop.watch(self.signals, self.read_signals)
        # The worker may have died already.
        os.write(writer, bytes([signal.SIGCHLD]))

    def read_signals(self) -> None:
        try:
            numbers = set(os.read(self.signals, 4096)) - {signal.SIGCHLD}
        except BlockingIOError:
            return
        self.on_signals(numbers, self.reap())

    def read_terminated(self) -> bool:
        """Returns whether there was anything to read."""
        ends = self.ends
        try:
            if ends.terminated_socket:
                data, senders, _, _ = ends.terminated_socket.recvmsg(READ_BYTES, CMSG_SPACE(12))
            else:
                data, senders = os.read(ends.terminated, READ_BYTES), []
        except BlockingIOError:
            return False
        if not data:
            self.loop.forget(ends.terminated)
        # A cell can write to any descriptor, and a child that C code forked keeps the handler.
        elif all(memoryview(sender).cast("i")[0] == self.pid for _, _, sender in senders):
            if self.crash or b"Fatal Python" in data:
                self.crash = self.crash[-CRASH_BYTES:] + data
            elif b"Stack (" in data:
                self.on_sigterm()
        return bool(data)

    def read_reports(self) -> None:
        """Handles the reports that are waiting, so that a cell which has ended keeps its result."""
        self.begun.read()
        while self.reports.read() and self.reports.buffer:
            pass

    def reconnect(self, peer: Peer) -> None:
        """A cell closed the worker's pipes, and this connection takes their place."""
        self.reports.close()
        self.reports, self.orders, peer.handler = peer, peer.outbox, self.reports.handler

    def reap(self) -> bool:
        """Collects dead children, adopted ones too. Returns whether any child is left."""
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == self.pid and self.status is None:
                    self.status = child[1]
        except ChildProcessError:
            return False
        return True

    def interrupt(self, since: float) -> None:
        from ..common.processes import interrupt
        interrupt(self.pid, since)

    def stop_task(self) -> None:
        """Stops an asyncio task that keeps the worker from its orders. Otherwise it is ignored."""
        from ..common.processes import send
        send(self.pid, signal.SIGWINCH)

    def terminate(self) -> None:
        from ..common.processes import send
        send(self.pid, signal.SIGTERM)
