"""Output that the host has yet to confirm."""
from __future__ import annotations

from typing import Any

# Smaller chunks are joined, which keeps their number low.
SMALL_BYTES = 16 * 1024


class Backlog:
    """The bytes from `start` to `end`. They stay in the buffers that they were read into."""

    def __init__(self) -> None:
        self.start = self.end = 0
        self.chunks: list[bytes] = []

    def add(self, data: bytes) -> None:
        self.end += len(data)
        if self.chunks and len(self.chunks[-1]) + len(data) <= SMALL_BYTES:
            self.chunks[-1] += data
        else:
            self.chunks.append(data)

    def read(self, offset: int, size: int) -> list[bytes]:
        pieces: list[Any] = []
        at = self.end
        # What is read next is mostly near the end.
        for chunk in reversed(self.chunks):
            at -= len(chunk)
            if at < offset + size:
                pieces.append(memoryview(chunk)[max(0, offset - at):offset + size - at])
            if at <= offset:
                break
        return pieces[::-1]

    def drop_until(self, offset: int) -> None:
        while self.chunks and self.start + len(self.chunks[0]) <= offset:
            self.start += len(self.chunks.pop(0))
