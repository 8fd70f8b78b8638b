"""The part of a link that serves flows. It also reads the link's input, which may now be raw."""
from __future__ import annotations

from binascii import crc32
from time import monotonic
from typing import TYPE_CHECKING, Any, Iterator, Protocol

from ..common.codec import LINE_BYTES, Damaged, parse
from ..common.descriptors import READ_BYTES
from ..common.machine import LINUX
from .capture import resize
from .frames import handle_frame
from .operation_frames import take_operate
from .pull import RAW_BYTES, Pull

if TYPE_CHECKING:
    from .cell import Cell
    from .flow import Flow
    from .kernel import Kernel

    class Link(Protocol):
        """`link.py` has it, and imports this module."""

        kernel: Kernel
        files: bool
        notes: list[bytes]
        partial: bytes
        due: float
        read_bytes: int

        def followed(self) -> Cell | None: ...
        def behind(self) -> bool: ...

# How many pulls a link remembers. A host has one operation, or a cell's two texts, at a time.
REMEMBERED_PULLS = 8
# On `files`, a reply that would only say `taken` waits this long for more, to save a command.
LINGER_SECONDS = 0.05


class RawFrame:
    """A raw frame that is arriving. Its bytes stay in the buffers that they were read into."""

    def __init__(self, line: bytes) -> None:
        header = line[line.rfind(b"~hf1 ") + 5:]
        try:
            expected, self.verb, *numbers, length = header.split(b" ")
            self.expected, self.missing = int(expected, 16), int(length[1:])
            self.cell, self.index, self.offset, _ = map(int, numbers)
        except ValueError:
            raise Damaged("a damaged frame") from None
        if self.verb != b"input" or self.missing > RAW_BYTES or b"-" in header:
            raise Damaged("a damaged frame")
        self.checksum = crc32(header[9:])
        self.pieces: list[bytes] = []

    def add(self, data: bytes, at: int) -> int:
        """Takes its bytes from `at` on, and returns where they end."""
        piece: Any = memoryview(data)[at:at + self.missing]
        self.pieces.append(piece)
        self.checksum = crc32(piece, self.checksum)
        self.missing -= len(piece)
        if not self.missing and self.checksum != self.expected:
            raise Damaged("a damaged frame")
        return at + len(piece)


class FlowLink:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.kernel = link.kernel
        self.raw: RawFrame | None = None
        self.pulls: dict[tuple[int, int], Pull] = {}
        # The flows whose end this link has been sent. A late `pull` must not bring it again.
        self.delivered: list[tuple[int, int]] = []
        self.widened: set[str] = set()

    def feed(self, data: bytes) -> bool:
        """Acts on input. Returns False at a damaged frame."""
        link = self.link
        # A large buffer costs time for each read, so only a flood gets one.
        link.read_bytes = RAW_BYTES if len(data) >= READ_BYTES // 2 else READ_BYTES
        if len(data) >= READ_BYTES:
            self.widen("input")
        data, at = link.partial + data, 0
        try:
            while True:
                if raw := self.raw:
                    at = raw.add(data, at)
                    if raw.missing:
                        break
                    self.raw = None
                    self.add_input(raw.cell, raw.index, raw.offset, raw.pieces)
                end = data.find(b"\n", at)
                if end < 0:
                    break
                line, at = data[at:end], end + 1
                if b" *" in line[-12:] and b"~hf1 " in line:
                    self.raw = RawFrame(line)
                elif (found := parse(line)) and (note := self.handle(*found)):
                    link.notes.append(note)
        except Damaged:
            return False
        link.partial = data[at:][-LINE_BYTES:]
        return True

    def widen(self, end: str) -> None:
        """A pipe to the transport that holds a whole frame saves a copy and a wake-up."""
        if LINUX and not self.link.files and end not in self.widened:
            self.widened.add(end)
            resize(getattr(self.link, end), 2 * RAW_BYTES)

    def add_input(self, cell: int, index: int, offset: int, pieces: list[bytes]) -> None:
        if flow := self.kernel.flows.get((cell, index)):
            flow.add_input(offset, pieces)

    def handle(self, verb: bytes, cell: int, index: int, offset: int, total: int,
               payload: bytes) -> bytes:
        """Returns the frame that answers it, or nothing."""
        kernel = self.kernel
        if verb == b"input":
            self.add_input(cell, index, offset, [payload])
        elif verb == b"pull":
            self.take_pull((cell, index), offset, total, payload == b"raw")
        elif verb == b"operate":
            return take_operate(kernel, index, offset, total, payload)
        elif verb == b"abandon" and (flow := kernel.flows.get((0, index))):
            flow.abandon()
        else:
            return handle_frame(kernel, self.link.files, verb, cell, index, offset, total, payload)
        return b""

    def take_pull(self, key: tuple[int, int], offset: int, total: int, raw: bool) -> None:
        if flow := self.kernel.flows.get(key):
            flow.confirm(offset)
        if key not in self.delivered:
            pull = self.pulls[key] = self.pulls.get(key) or Pull(*key, self.link.files)
            pull.move(offset, total, raw)
            if len(self.pulls) > REMEMBERED_PULLS:
                del self.pulls[next(iter(self.pulls))]
        if offset >= RAW_BYTES:
            self.widen("output")

    def served(self) -> Iterator[tuple[Pull, Flow]]:
        """The pulls that may be answered now."""
        link, kernel = self.link, self.kernel
        for key, pull in list(self.pulls.items()):
            if kernel.gone or kernel.leaving and not pull.cell:
                # `gone` says more than the error of an operation that the kernel's end cut short.
                continue
            if not pull.cell:
                # An operation that the kernel has forgotten still owes this link its end.
                flow = pull.flow = pull.flow or kernel.flows.get(key)
            elif pull.cell < kernel.admission.started:
                del self.pulls[key]
                continue
            else:
                flow = kernel.flows.get(key) if link.followed() and not link.behind() else None
            if flow:
                yield pull, flow

    def is_ready(self) -> bool:
        """Whether a stream has frames to send, or a command on `files` should return."""
        link = self.link
        for pull, flow in self.served() if self.pulls else ():
            if pull.next_size(flow) or pull.has_ended(flow):
                return True
            if flow.wants_input() if link.files else flow.taken != pull.taken:
                return True
            if link.files and flow.taken != flow.replied:
                link.due = min(link.due, monotonic() + LINGER_SECONDS)
        return False

    def take(self, room: int) -> list[bytes]:
        frames = []
        for pull, flow in self.served() if self.pulls else ():
            taken = pull.take(flow, room)
            frames += taken
            room -= sum(map(len, taken))
            if pull.done:
                key = pull.cell, pull.index
                del self.pulls[key]
                self.delivered = [key, *self.delivered[:REMEMBERED_PULLS]]
        return frames
