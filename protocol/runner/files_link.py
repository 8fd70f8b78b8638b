"""One run-to-completion command: it gets a single reply, which it then prints."""
from __future__ import annotations

from time import monotonic
from typing import TYPE_CHECKING

from .codec import frame
from .link import Link
from .loop import NEVER

if TYPE_CHECKING:
    from .codec import Json
    from .loop import Peer
    from .supervisor import Supervisor


class FilesLink(Link):
    files = True

    def __init__(self, kernel: Supervisor, request: Json, command: Peer) -> None:
        super().__init__(kernel, request)
        self.command = command
        self.linger: float = request.get("linger") or 0
        self.due = monotonic() + (request.get("wait") or 0)
        self.replied = False
        if cell := self.followed():
            cell.note_arrival(self.index)

    def feed(self, data: bytes) -> bool:
        intact = super().feed(data)
        if not intact or b"~hf1 " in self.partial:
            # Without `end`, the host sees that not all of its frames arrived.
            self.reply(b"".join(self.notes))
        elif any(b" refused " in note for note in self.notes):
            self.due = 0
        return intact

    def is_ready(self) -> bool:
        kernel = self.kernel
        cell = kernel.cell
        if kernel.gone:
            return True
        if not cell or cell.number != self.cell:
            return bool(0 < self.cell <= kernel.fence)
        if not cell.running or self.index < cell.urgent_until:
            return True
        if not self.behind():
            return False
        self.due = min(self.due, monotonic() + self.linger)
        return sum(map(len, cell.log[self.index:])) >= cell.reply_bytes

    def reply(self, data: bytes) -> None:
        self.replied = True
        self.due = NEVER
        self.command.outbox.send(data + b".")

    def reply_with_events(self) -> None:
        if cell := self.followed():
            # An event always fits, even a large one that was logged for a stream.
            first = sum(map(len, self.notes + cell.log[self.index:self.index + 1]))
            data = self.take(max(first, cell.reply_bytes))
            cell.replied_until = self.index
        else:
            data = self.take()
        self.reply(data if self.kernel.gone and not self.behind() else data + frame(b"end"))

    def pump(self) -> None:
        if not self.replied and (self.is_ready() or monotonic() >= self.due):
            self.reply_with_events()
        if self.command.closed or self.replied and not self.command.outbox.pending:
            self.close()

    def close(self) -> None:
        if not self.replied:
            self.reply(b"".join(self.notes) + frame(b"end"))
        super().close()
        self.command.close()
