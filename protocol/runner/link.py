"""A command's connection to the supervisor: frames in, events out."""
from __future__ import annotations

import os
from typing import TYPE_CHECKING

from .channel import READ_BYTES
from .codec import LINE_BYTES, REPLY_BYTES, Damaged, document, parse
from .loop import NEVER, Outbox

if TYPE_CHECKING:
    from .cell import Cell
    from .codec import Json
    from .loop import Peer
    from .supervisor import Supervisor

# Answers owed to a host that keeps asking and never reads.
NOTE_LIMIT = 100_000


class Link:
    files = False
    displaceable = True

    def __init__(self, kernel: Supervisor, request: Json) -> None:
        self.kernel = kernel
        follow: list[int] = request.get("follow") or [0, 0]
        self.cell, self.index = follow
        # Frames that are not events.
        self.notes: list[bytes] = []
        self.partial = b""
        # When `pump` has to be called even if nothing happens.
        self.due = NEVER

    def feed(self, data: bytes) -> bool:
        """Acts on input. Returns False at a damaged frame."""
        *lines, self.partial = (self.partial + data).split(b"\n")
        try:
            for line in lines:
                if found := parse(line):
                    self.kernel.on_frame(self, *found)
        except Damaged:
            return False
        if len(self.partial) > LINE_BYTES:
            self.partial = self.partial[-LINE_BYTES:]
        return len(self.notes) < NOTE_LIMIT

    def followed(self) -> Cell | None:
        cell = self.kernel.cell
        return cell if cell and cell.number == self.cell and cell.begun else None

    def behind(self) -> bool:
        cell = self.followed()
        return bool(cell and self.index < len(cell.log))

    def take(self, room: int = REPLY_BYTES) -> bytes:
        """The notes, as many events as fit in a reply, and `gone` if it is time."""
        frames, self.notes = self.notes, []
        if cell := self.followed():
            for note in frames:
                room -= len(note)
            log = cell.log
            while self.index < len(log) and (room := room - len(log[self.index])) >= 0:
                frames.append(log[self.index])
                self.index += 1
        if self.kernel.gone and not self.behind():
            frames.append(document(b"gone", self.kernel.gone))
        return b"".join(frames)

    def pump(self) -> None:
        """Sends what can be sent."""
        raise NotImplementedError

    def close(self) -> None:
        self.kernel.links.remove(self)


class StreamLink(Link):
    """Uses the command's own stdin and stdout. The command only waits, at `control`."""

    def __init__(self, kernel: Supervisor, request: Json, fds: list[int],
                 control: Peer | None) -> None:
        super().__init__(kernel, request)
        self.input, self.output = fds
        self.control = control
        self.outbox = Outbox(kernel.loop, self.output)
        self.ending = self.dropped = False
        kernel.loop.watch(self.input, self.read)

    def feed(self, data: bytes) -> bool:
        self.dropped = self.dropped or not Link.feed(self, data)
        return not self.dropped

    def read(self) -> None:
        try:
            data = os.read(self.input, READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self.dropped = True
        self.feed(data)

    def pump(self) -> None:
        outbox = self.outbox
        more = self.notes or self.kernel.gone or self.behind()
        while more and not (outbox.pending or self.ending):
            outbox.send(self.take())
            more = self.behind()
            self.ending = not more and bool(self.kernel.gone)
        if (self.dropped or outbox.broken or self.ending and not outbox.pending
                or self.control and self.control.closed):
            self.close()

    def close(self) -> None:
        super().close()
        for fd in (self.input, self.output):
            self.kernel.loop.forget(fd)
            os.close(fd)
        if self.control:
            self.control.outbox.attempt(b".")
            self.control.close()
