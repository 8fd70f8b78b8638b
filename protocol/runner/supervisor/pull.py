"""What one link has asked for of one flow, and the frames that answer it."""
from __future__ import annotations

from binascii import crc32
from typing import TYPE_CHECKING

from ..common.codec import PAYLOAD_BYTES, frame, to_json
from .kernel import FILES_PAYLOAD_BYTES

if TYPE_CHECKING:
    from ..common.codec import Json
    from .flow import Flow

RAW_BYTES = 256 * 1024
# No frame's header is longer.
HEADER_BYTES = 128


def operated(index: int, outcome: Json) -> bytes:
    data = to_json(outcome)
    return frame(b"operated", 0, index, 0, len(data), data)


def raw_frame(cell: int, index: int, offset: int, pieces: list[bytes]) -> list[bytes]:
    header = b"output %d %d %d 0 *%d" % (cell, index, offset, sum(map(len, pieces)))
    checksum = crc32(header)
    for piece in pieces:
        checksum = crc32(piece, checksum)
    return [b"~hf1 %08x %b\n" % (checksum, header), *pieces]


class Pull:
    def __init__(self, cell: int, index: int, files: bool) -> None:
        self.cell = cell
        self.index = index
        self.files = files
        # None while the kernel knows no such flow. A `pull` may come first.
        self.flow: Flow | None = None
        self.sent = self.limit = self.piece_bytes = 0
        self.raw = self.done = False
        # The `taken` that this link was last sent.
        self.taken: int | None = None

    def move(self, offset: int, total: int, raw: bool) -> None:
        self.sent, self.limit = max(self.sent, offset), total
        self.raw = raw and not self.files
        # Several pieces to a window let the host confirm one while the next is on its way.
        self.piece_bytes = FILES_PAYLOAD_BYTES if self.files else min(
            max((total - offset) // 4, FILES_PAYLOAD_BYTES), RAW_BYTES if raw else PAYLOAD_BYTES)

    def next_size(self, flow: Flow) -> int:
        return max(0, min(self.piece_bytes, self.limit - self.sent, flow.ready(self.sent)))

    def has_ended(self, flow: Flow) -> bool:
        """An error is due at once, and a success after all the output."""
        return bool(flow.outcome and self.sent >= flow.outcome.get("bytes", 0))

    def take(self, flow: Flow, room: int) -> list[bytes]:
        """The frames that are due and fit. A stream gets one piece, as it will ask again."""
        frames = []
        if flow.taken is not None and flow.taken != self.taken and room >= HEADER_BYTES:
            frames.append(frame(b"taken", 0, self.index, flow.taken))
            self.taken = flow.replied = flow.taken
            room -= HEADER_BYTES
        while size := self.next_size(flow):
            if self.raw:
                frames += raw_frame(self.cell, self.index, self.sent, flow.read(self.sent, size))
            else:
                size = min(size, (room - HEADER_BYTES) // 4 * 3)
                if size <= 0:
                    break
                frames.append(frame(b"output", self.cell, self.index, self.sent, 0,
                                    b"".join(flow.read(self.sent, size))))
                room -= len(frames[-1])
            self.sent += size
            if not self.files:
                break
        if flow.outcome and self.has_ended(flow):
            end = operated(self.index, flow.outcome)
            if len(end) <= room:
                frames.append(end)
                self.done = True
                flow.on_delivered()
        return frames
