"""Reads the worker's stdout and stderr, for the running cell or else as background."""
from __future__ import annotations

from fcntl import fcntl
from os import read
from select import POLLIN, poll
from time import monotonic
from typing import TYPE_CHECKING, Callable

from ..common.descriptors import READ_BYTES
from ..common.machine import LINUX
from .cell import BACKGROUND_BYTES, Text
from .loop import NEVER

if TYPE_CHECKING:
    from .cell import Cell
    from .loop import Loop

# After a small read, more may gather for this long: waking for each line slows a cell tenfold.
GATHER_SECONDS = 0.001
# Empties the largest pipe, yet ends although a thread keeps writing.
DRAIN_READS = 17
# A flood would fill an ordinary pipe while it gathers. Wide ones count against the user's quota.
WIDE_PIPE_BYTES = 256 * 1024
F_SETPIPE_SZ = 1031
# Background output is on disk after this long, in case the supervisor is killed without warning.
SAVE_SECONDS = 0.5


def resize(pipe: int, size: int) -> None:
    try:
        fcntl(pipe, F_SETPIPE_SZ, size)
    except OSError:
        pass


class Capture:
    # Told of each write to a text that has outgrown its head.
    on_tail: Callable[[Cell, bytes], None]

    def __init__(self, loop: Loop, stdout: int, stderr: int) -> None:
        self.loop = loop
        self.verbs: dict[int, bytes] = {}
        self.cell: Cell | None = None
        self.background: Text | None = None
        self.save_at = NEVER
        self.quiet_until = 0.0
        self.widened: set[int] = set()
        # Pipes that are not read for now, which makes the cell wait.
        self.paused: dict[int, bytes] = {}
        self.pipes = poll()
        self.watch(stdout, b"stdout")
        self.watch(stderr, b"stderr")

    def watch(self, fd: int, verb: bytes) -> None:
        self.verbs[fd] = verb
        self.pipes.register(fd, POLLIN)
        self.loop.watch(fd, lambda: self.on_readable(fd), False)

    def on_readable(self, fd: int) -> None:
        # Many small writes can fill a pipe's pages only by half.
        if self.read(fd) < READ_BYTES // 4:
            self.quiet_until = monotonic() + GATHER_SECONDS
        elif LINUX and fd not in self.widened:
            self.widened.add(fd)
            resize(fd, WIDE_PIPE_BYTES)

    def read(self, fd: int) -> int:
        try:
            data = read(fd, READ_BYTES)
        except BlockingIOError:
            return 0
        if data:
            self.store(fd, data)
        else:
            self.loop.forget(fd)
            self.pipes.unregister(fd)
        return len(data)

    def store(self, fd: int, data: bytes) -> None:
        if self.cell:
            self.cell.write(self.verbs[fd], data)
            if self.cell.texts[self.verbs[fd]].tail:
                self.on_tail(self.cell, self.verbs[fd])
        else:
            self.add_background(data)

    def add_background(self, data: bytes, gap: int = 0, tail: bytes = b"") -> None:
        self.background = self.background or Text(BACKGROUND_BYTES, BACKGROUND_BYTES)
        self.background.add(data, gap, tail)
        self.save_at = min(self.save_at, monotonic() + SAVE_SECONDS)

    def drain(self) -> None:
        for fd, _ in self.pipes.poll(0):
            for _ in range(DRAIN_READS):
                if self.read(fd) < READ_BYTES:
                    break

    def switch(self, cell: Cell | None) -> None:
        """From here on output belongs to `cell`."""
        while self.paused:
            self.watch(*self.paused.popitem())
        self.drain()
        while self.widened:
            resize(self.widened.pop(), READ_BYTES)
        self.cell = cell
        self.quiet_until = cell.flush_at if cell else 0.0
        if cell and self.background:
            cell.log_text(b"background", self.background, True)
            self.background, self.save_at = None, NEVER
