"""The link of the `files` wire: a command gets a single reply, which it then prints."""
from __future__ import annotations

from time import monotonic
from typing import TYPE_CHECKING

from ..common.codec import frame
from .link import Link
from .loop import NEVER

if TYPE_CHECKING:
    from ..common.codec import Json
    from .kernel import Kernel
    from .peer import Peer


class FilesLink(Link):
    files = True

    def __init__(self, kernel: Kernel, request: Json, command: Peer) -> None:
        super().__init__(kernel, request)
        self.command = command
        self.linger: float = request.get("linger") or 0
        self.due = monotonic() + (request.get("wait") or 0)
        self.reads_files = request.get("reads_files")
        self.replied = False
        # True while the command reads its reply from files. If it can't, it asks for a copy.
        self.reading = False
        if cell := self.followed():
            cell.note_arrival(self.index)

    def feed(self, data: bytes) -> bool:
        intact = super().feed(data)
        if not intact or b"~hf1 " in self.partial:
            # Without `end`, the host sees that not all of its frames arrived.
            self.reply(b"".join(self.notes))
        elif any(b" refused " in note or b" operated " in note for note in self.notes):
            self.due = 0
        return intact

    def is_ready(self) -> bool:
        kernel = self.kernel
        cell = kernel.cell
        if kernel.gone or self.flow and self.flow.is_ready():
            return True
        if not cell or cell.number != self.cell:
            return bool(0 < self.cell <= kernel.admission.fence)
        if not cell.running or self.index < cell.urgent_until:
            return True
        if not self.behind():
            return False
        self.due = min(self.due, monotonic() + self.linger)
        return sum(map(len, cell.log[self.index:])) >= cell.reply_bytes

    def reply(self, data: bytes) -> None:
        self.replied, self.due, self.reading = True, NEVER, False
        self.command.outbox.send(data + b".")

    def reply_with_events(self) -> None:
        kernel, cell, first = self.kernel, self.followed(), self.index
        notes = b"".join(self.notes)
        if cell:
            # An event always fits, even a large one that was logged for a stream.
            least = len(notes) + sum(map(len, cell.log[first:first + 1]))
            data = self.take(max(least, cell.reply_bytes))
            cell.replied_until = self.index
        else:
            data = self.take()
        if self.behind() or not kernel.gone:
            data += frame(b"end")
        if cell and self.index > first and self.reads_files and kernel.directory.path:
            events = range(first, self.index)
            if parts := kernel.journal_of(cell).refer_to(cell.log, events, cell.call_ids):
                closing = data[len(notes) + sum(map(len, cell.log[first:self.index])):]
                self.replied, self.due, self.reading = True, NEVER, True
                self.command.handler = lambda *_: self.reply(data)
                return self.command.send("stored", [notes, *parts, closing])
        self.reply(data)

    def pump(self) -> None:
        if not self.replied and (self.is_ready() or monotonic() >= self.due):
            self.reply_with_events()
        done = self.replied and not (self.reading or self.command.outbox.pending)
        if done or self.command.closed:
            self.close()

    def close(self) -> None:
        if not self.replied:
            self.reply(b"".join(self.notes) + frame(b"end"))
        super().close()
        self.command.close()
