"""A command's link to the kernel, on either wire: frames in, events out."""
from __future__ import annotations

from time import monotonic
from typing import TYPE_CHECKING

from ..common import loader
from ..common.codec import LINE_BYTES, REPLY_BYTES, Damaged, document, parse
from ..common.descriptors import READ_BYTES
from .frames import handle_frame
from .loop import NEVER

if TYPE_CHECKING:
    from ..common.codec import Json
    from .cell import Cell
    from .flow_link import FlowLink
    from .kernel import Kernel

# A host that keeps asking and never reads loses its link when it is owed this many answers.
NOTE_LIMIT = 100_000
# The first letters of the verbs that the pack `flow` handles.
FLOW_VERBS = b"opera", b"input", b"pull ", b"aband"


class Link:
    files = False
    displaceable = True
    closed = False
    read_bytes = READ_BYTES
    # Reads all input from the first frame that needs it.
    flow: FlowLink | None = None
    # The line of a `pull` that came before the pack did.
    early = b""

    def __init__(self, kernel: Kernel, request: Json) -> None:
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
        # A resting host's ping must not keep an operation that another host has left behind.
        if not data.endswith(b"ping 0 0 1 0 \n"):
            self.kernel.heard_at = monotonic()
        if self.flow:
            return self.flow.feed(data) and len(self.notes) < NOTE_LIMIT
        *lines, self.partial = (self.partial + data).split(b"\n")
        try:
            for at, line in enumerate(lines):
                verb = line.rpartition(b"~hf1 ")[2][9:14]
                if verb in FLOW_VERBS and "flow" in loader.packs:
                    from .flow_link import FlowLink
                    self.flow = FlowLink(self)
                    self.partial = b"\n".join([self.early, *lines[at:], self.partial])
                    return self.flow.feed(b"")
                found = parse(line)
                if verb == b"pull ":
                    self.early = line
                    continue
                if note := found and handle_frame(self.kernel, self.files, *found):
                    self.notes.append(note)
        except Damaged:
            return False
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
        room -= sum(map(len, frames))
        if cell := self.followed():
            log = cell.log
            while self.index < len(log) and (room := room - len(log[self.index])) >= 0:
                frames.append(log[self.index])
                self.index += 1
        if self.flow:
            frames += self.flow.take(room)
        if self.kernel.gone and not self.behind():
            frames.append(document(b"gone", self.kernel.gone))
        return b"".join(frames)

    def pump(self) -> None:
        """Sends what can be sent."""
        raise NotImplementedError

    def close(self) -> None:
        self.closed = True
