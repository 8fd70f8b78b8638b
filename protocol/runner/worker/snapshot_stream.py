"""Keeps a pickle stream in a store, with its large parts in buffers of their own."""
from __future__ import annotations

from io import BufferedReader, RawIOBase
from typing import Any

from .snapshot_arrays import LARGE_BYTES


class SinkFailed(BaseException):
    """Carries an error of the store past the handlers that would blame a name for it."""


class Output:
    """Without a writer, or past `limit`, it only counts."""

    def __init__(self, writer: Any = None, limit: int = 0) -> None:
        self.writer, self.limit = writer, limit
        # Of the stream, and of the stream with all buffers.
        self.length = self.size = 0
        # These are stored only once it is known that they all fit.
        self.buffers: list[memoryview] = []
        # Where in the stream a buffer belongs, and its number.
        self.splices: list[tuple[int, int]] = []

    def keep(self, data: memoryview) -> int:
        self.size += data.nbytes
        if self.size <= self.limit:
            self.buffers.append(data)
        return len(self.buffers) - 1

    def write(self, data: Any) -> None:
        view = data.raw() if hasattr(data, "raw") else memoryview(data)
        if view.nbytes >= LARGE_BYTES:
            # Pickle hands over large bytes and strings whole, outside its frames.
            self.splices.append((self.length, self.keep(view)))
        else:
            self.size += view.nbytes
            if self.size <= self.limit:
                try:
                    self.writer.write(view)
                except Exception as error:
                    raise SinkFailed from error
        self.length += view.nbytes


class Spliced(RawIOBase):
    """Reads the stream as pickle wrote it."""

    def __init__(self, source: Any, key: str, splices: list[tuple[int, str]]) -> None:
        self.source, self.splices = source, splices[::-1]
        self.position = 0
        self.files = [source.open(key)]

    def readable(self) -> bool:
        return True

    def readinto(self, memory: Any) -> int:
        while True:
            view = memoryview(memory)
            if len(self.files) == 1 and self.splices:
                if self.splices[-1][0] == self.position:
                    self.files.append(self.source.open(self.splices.pop()[1]))
                else:
                    view = view[:self.splices[-1][0] - self.position]
            count = int(self.files[-1].readinto(view))
            if count or len(self.files) == 1:
                self.position += count
                return count
            self.files.pop().close()

    def close(self) -> None:
        for file in getattr(self, "files", ()):
            file.close()
        super().close()


def open_stream(source: Any, key: str, splices: list[tuple[int, str]]) -> BufferedReader:
    return BufferedReader(Spliced(source, key, splices), 1 << 16)


def read_into(source: Any, key: str, memory: memoryview) -> None:
    with source.open(key) as file:
        while memory.nbytes:
            count = file.readinto(memory)
            if not count:
                raise EOFError
            memory = memory[count:]
