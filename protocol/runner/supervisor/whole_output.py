"""Keeps the part of a cell's text that its log would drop, until the host has pulled it."""
from __future__ import annotations

from time import monotonic
from typing import TYPE_CHECKING

from .cell import HEAD_BYTES, TAIL_BYTES, Cell
from .flow import UNCONFIRMED_BYTES, Flow
from .loop import NEVER

if TYPE_CHECKING:
    from .kernel import Kernel

INDEXES = {b"stdout": 1, b"stderr": 2}
# Only a cell that can't be made to wait gets this far: one that runs in the supervisor's process.
MOST_KEPT_BYTES = 8 * UNCONFIRMED_BYTES


class WholeOutput(Flow):
    """What is kept is the text's own tail, made longer. So the cell's end puts it in the log."""

    def __init__(self, kernel: Kernel, cell: Cell, verb: bytes) -> None:
        self.kernel = kernel
        self.cell = cell
        self.verb = verb
        self.text = cell.texts[verb]
        self.text.tail_limit = MOST_KEPT_BYTES
        self.patience: float = cell.terms["patience"]
        self.confirmed = HEAD_BYTES
        self.keeping = True

    def ready(self, offset: int) -> int:
        text = self.text
        kept = self.cell.running and offset >= text.total - len(text.tail)
        return max(0, text.total - offset) if kept else 0

    def read(self, offset: int, size: int) -> list[bytes]:
        start = len(self.text.tail) - self.ready(offset)
        return [self.text.tail[start:start + size]]

    def confirm(self, offset: int) -> None:
        self.confirmed = max(self.confirmed, min(offset, self.text.total))
        self.trim()

    def trim(self) -> None:
        del self.text.tail[:-max(TAIL_BYTES, self.text.total - self.confirmed)]

    def pump(self) -> None:
        cell, text = self.cell, self.text
        if not cell.running:
            del self.kernel.flows[cell.number, INDEXES[self.verb]]
        elif self.keeping:
            self.due = self.kernel.heard_at + self.patience
            orphaned = cell.calls and cell.calls.refusal
            if orphaned or monotonic() >= self.due:
                self.keeping, self.due, text.tail_limit = False, NEVER, TAIL_BYTES
                del text.tail[:-TAIL_BYTES]
            if self.keeping and text.total - self.confirmed >= UNCONFIRMED_BYTES:
                self.pause()
            else:
                self.resume()

    def pipes(self) -> list[int]:
        return [fd for fd, verb in self.kernel.capture.verbs.items() if verb == self.verb]

    def pause(self) -> None:
        capture, loop = self.kernel.capture, self.kernel.loop
        for fd in self.pipes():
            if fd in loop.readers:
                loop.forget(fd)
                capture.pipes.unregister(fd)
                capture.paused[fd] = self.verb

    def resume(self) -> None:
        capture = self.kernel.capture
        for fd in self.pipes() if capture.paused else ():
            if capture.paused.pop(fd, None):
                capture.watch(fd, self.verb)


def keep(kernel: Kernel, cell: Cell, verb: bytes) -> None:
    """Called while a text is longer than its head. A cell that reports only at its end is left."""
    key, patience = (cell.number, INDEXES[verb]), cell.terms.get("patience")
    if key not in kernel.flows and type(patience) in (int, float) and type(cell) is Cell:
        kernel.flows[key] = WholeOutput(kernel, cell, verb)
        # The host pulls only once it has the whole head.
        cell.flush()
