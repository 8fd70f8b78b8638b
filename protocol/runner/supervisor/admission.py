"""Puts the pieces of cells together, and keeps the fence that lets each number run only once."""
from __future__ import annotations

from ..common.codec import assemble, frame

# How many cells' pieces, and how many refusals, are remembered.
PARTIAL_CELLS = 4
REFUSED_CELLS = 1024


class Admission:
    def __init__(self) -> None:
        # The highest number that has started or been refused, and the highest that has started.
        self.fence = self.started = 0
        self.refused: dict[int, None] = {}
        self.pieces: dict[int, bytearray] = {}

    def refuse(self, number: int) -> bytes:
        """The frame `refused`, or nothing if the cell is an old one that may have run."""
        if number <= self.started and number not in self.refused:
            return b""
        self.fence = max(self.fence, number)
        self.refused[number] = None
        if len(self.refused) > REFUSED_CELLS:
            del self.refused[next(iter(self.refused))]
        return frame(b"refused", number)

    def add_piece(self, number: int, offset: int, total: int, payload: bytes) -> bytes | None:
        """Returns the cell's document once it is whole."""
        pieces = self.pieces.setdefault(number, bytearray())
        if pieces[offset:offset + len(payload)] != payload:
            # A host whose record lost writes has given the number of a half-sent cell to another.
            del pieces[offset:]
        data = assemble(pieces, offset, total, payload)
        if data is not None:
            del self.pieces[number]
        elif len(self.pieces) > PARTIAL_CELLS:
            del self.pieces[min(self.pieces)]
        return data
