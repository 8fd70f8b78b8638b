"""Loads saved parts into the live worker, with a time limit for each name."""
from __future__ import annotations

import _signal  # type: ignore[import]
from binascii import crc32
from io import BufferedReader, RawIOBase
from time import monotonic
from typing import TYPE_CHECKING, Any, BinaryIO, Callable

from . import context, signals
from .checkpoint_file import summary
from .checkpoint_store import CHUNK_BYTES

if TYPE_CHECKING:
    from ..common.codec import Json
    from .channel import Channel

BLANK_SECONDS = 0.25
DEFAULT_SECONDS = 60.0
MOST_TIMEOUTS = 2


def seconds_in(arguments: Json) -> float:
    return float(arguments.get("seconds") or DEFAULT_SECONDS)


class Clock:
    """Inside `with`, prints blanks, and raises TimeoutError into a name that takes too long."""

    def __init__(self, channel: Channel, seconds: float) -> None:
        self.channel = channel
        self.seconds = seconds
        self.deadline: float | None = None
        self.timeouts = 0

    def __enter__(self) -> Clock:
        self.handler = _signal.getsignal(_signal.SIGALRM)
        signals.handle_unguarded(_signal.SIGALRM, self.tick)
        _signal.setitimer(_signal.ITIMER_REAL, BLANK_SECONDS, BLANK_SECONDS)
        return self

    def restart(self) -> None:
        self.deadline = monotonic() + self.seconds

    def tick(self, *_: object) -> None:
        # Silence has the host end a kernel whose loader ignores its time limit.
        if self.timeouts < MOST_TIMEOUTS:
            self.channel.write(b" ")
            self.channel.flush()
        if self.deadline and monotonic() > self.deadline:
            self.timeouts += 1
            self.restart()
            raise TimeoutError(f"loading it took more than {self.seconds:g} s")

    def __exit__(self, *_: object) -> None:
        self.deadline = None
        _signal.setitimer(_signal.ITIMER_REAL, 0)
        # A module that was imported meanwhile may have set its own.
        if _signal.getsignal(_signal.SIGALRM) == self.tick:
            signals.handle_unguarded(_signal.SIGALRM, self.handler or _signal.SIG_DFL)


class Part(RawIOBase):
    """A range of a file. With a `checksum`, the read that reaches its end raises if it is wrong."""

    owns_file = False

    def __init__(self, clock: Clock, file: BinaryIO, start: int, size: int,
                 checksum: int | None = None) -> None:
        self.clock = clock
        self.file: Any = file
        self.at, self.end = start, start + size
        self.expected, self.checksum = checksum, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # A large value on a slow disk is not stuck.
        if self.clock.deadline:
            self.clock.restart()
        view = memoryview(buffer)[:min(CHUNK_BYTES, self.end - self.at)]
        self.file.seek(self.at)
        count: int = self.file.readinto(view)
        self.at += count
        if self.expected is not None:
            self.checksum = crc32(view[:count], self.checksum)
            if count < len(view) or self.at == self.end and self.checksum != self.expected:
                raise ValueError("its saved bytes are damaged")
        return count

    def close(self) -> None:
        if self.owns_file:
            self.file.close()
        super().close()


class Source:
    def __init__(self, clock: Clock, find: Callable[[str], Part],
                 note: Callable[[str], None] | None = None) -> None:
        """`note` gets each name before it is loaded."""
        self.clock = clock
        self.find = find
        self.note = note

    def working_on(self, name: str) -> None:
        self.clock.restart()
        self.clock.timeouts = 0
        if self.note:
            self.note(name)

    def open(self, key: str) -> BinaryIO:
        return BufferedReader(self.find(key))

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
