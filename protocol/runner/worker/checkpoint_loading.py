"""Loads saved parts into the live worker, with a time limit for each name."""
from __future__ import annotations

import _signal  # type: ignore[import]
import os
from io import BufferedReader, RawIOBase
from time import monotonic
from typing import TYPE_CHECKING, Any, BinaryIO, Callable
from zlib import crc32

from ..common import libc
from ..common.machine import LINUX
from . import context, signals
from .checkpoint_file import summary
from .checkpoint_fork import c_function
from .checkpoint_store import CHUNK_BYTES, chunks

if TYPE_CHECKING:
    from ..common.codec import Json
    from .channel import Channel

BLANK_SECONDS = 0.25
DEFAULT_SECONDS = 60.0
HUGE_PAGE_BYTES = 2 << 20
MADV_HUGEPAGE = 14


def seconds_in(arguments: Json) -> float:
    return float(arguments.get("seconds") or DEFAULT_SECONDS)


def new_buffer(size: int) -> bytearray:
    """A large one is not filled first and has huge pages, so loading and later forks are quick."""
    if size < 2 * HUGE_PAGE_BYTES or not (libc.ffi and LINUX):
        return bytearray(size)
    buffer: bytearray = c_function("PyByteArray_FromStringAndSize", "O")(None, libc.Word(size))
    start = libc.ffi.addressof(libc.Word.from_buffer(buffer))
    skipped = -start % os.sysconf("SC_PAGE_SIZE")
    libc.call("madvise", start + skipped, size - skipped, MADV_HUGEPAGE)
    return buffer


class Clock:
    """Inside `with`, prints blanks, and raises TimeoutError into a name that takes too long."""

    def __init__(self, channel: Channel, seconds: float) -> None:
        self.channel = channel
        self.seconds = seconds
        self.deadline: float | None = None

    def __enter__(self) -> Clock:
        self.handler = signals.getsignal(_signal.SIGALRM)
        signals.handle_unguarded(_signal.SIGALRM, self.tick)
        _signal.setitimer(_signal.ITIMER_REAL, BLANK_SECONDS, BLANK_SECONDS)
        return self

    def restart(self) -> None:
        self.deadline = monotonic() + self.seconds

    def tick(self, *_: object) -> None:
        self.channel.write(b" ")
        self.channel.flush()
        if self.deadline and monotonic() > self.deadline:
            self.restart()
            raise TimeoutError(f"loading it took more than {self.seconds:g} s")

    def __exit__(self, *_: object) -> None:
        self.deadline = None
        _signal.setitimer(_signal.ITIMER_REAL, 0)
        # A module that was imported meanwhile may have set its own.
        if signals.getsignal(_signal.SIGALRM) == self.tick:
            signals.handle_unguarded(_signal.SIGALRM, self.handler or _signal.SIG_DFL)


class Range(RawIOBase):
    """One part, as a file."""

    owns_file = False

    def __init__(self, file: BinaryIO, start: int, size: int, clock: Clock) -> None:
        self.file: Any = file
        self.start, self.size, self.at = start, size, 0
        self.clock = clock

    def readable(self) -> bool:
        return True

    seekable = readable

    def close(self) -> None:
        if self.owns_file:
            self.file.close()
        super().close()

    def seek(self, offset: int, whence: int = 0) -> int:
        self.at = (0, self.at, self.size)[whence] + offset
        return self.at

    def readinto(self, buffer: Any) -> int:
        # A large value on a slow disk is not stuck.
        self.clock.restart()
        self.file.seek(self.start + self.at)
        count: int = self.file.readinto(memoryview(buffer)[:max(0, self.size - self.at)])
        self.at += count
        return count


class Source:
    def __init__(self, clock: Clock, find: Callable[[str], tuple[Range, int | None]],
                 note: Callable[[str], None] | None = None) -> None:
        """`find` gives a part, and its CRC unless that has been checked. `note` gets each name."""
        self.clock = clock
        self.find = find
        self.note = note

    def working_on(self, name: str) -> None:
        self.clock.restart()
        if self.note:
            self.note(name)

    def read(self, part: Range, expected: int | None, pieces: Any) -> None:
        checksum = 0
        for piece in pieces:
            count = part.readinto(piece)
            if expected is not None:
                checksum = crc32(piece[:count], checksum)
        if part.at != part.size or expected not in (None, checksum):
            raise ValueError("its saved bytes are damaged")

    def open(self, key: str) -> BinaryIO:
        part, expected = self.find(key)
        if expected is not None:
            scratch = memoryview(bytearray(min(part.size, CHUNK_BYTES)))
            self.read(part, expected, [scratch] * (part.size // CHUNK_BYTES + 1))
            part.seek(0)
        return BufferedReader(part, 1 << 17)

    def get(self, key: str) -> bytearray:
        part, expected = self.find(key)
        buffer = new_buffer(part.size)
        self.read(part, expected, chunks(memoryview(buffer)))
        return buffer

    def load(self, description: Json, leave_out: dict[str, str]) -> Json:
        """Returns `names` and `lost`. If it raises, the namespace is as it was."""
        from .snapshot import load_namespace
        before = dict(context.namespace)
        try:
            self.clock.restart()
            return summary(load_namespace(description, self, leave_out))
        except BaseException:
            self.clock.deadline = None
            context.namespace.clear()
            context.namespace.update(before)
            raise
        finally:
            self.clock.deadline = None
