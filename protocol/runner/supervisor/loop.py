"""The supervisor's event loop. Nothing that it calls may block."""
from __future__ import annotations

from os import set_blocking, write
from select import POLLIN, POLLOUT, poll
from typing import TYPE_CHECKING, Callable

if TYPE_CHECKING:
    Handler = Callable[[], object]

NEVER = float("inf")


class Loop:
    def __init__(self) -> None:
        self.readers: dict[int, Handler] = {}
        self.writers: dict[int, Handler] = {}
        self.everything = poll()
        # Leaves out what can wait for a moment. Each wake-up saved is a tenth of a short cell.
        self.urgent = poll()

    def watch(self, fd: int, handler: Handler, urgent: bool = True) -> None:
        set_blocking(fd, False)
        self.readers[fd] = handler
        self.everything.register(fd, POLLIN)
        if urgent:
            self.urgent.register(fd, POLLIN)

    def update(self, fd: int) -> None:
        """Brings the pollers in line with `readers` and `writers`."""
        mask = POLLIN * (fd in self.readers) | POLLOUT * (fd in self.writers)
        for poller in (self.everything, self.urgent):
            poller.register(fd, mask)
            if not mask:
                poller.unregister(fd)

    def forget(self, fd: int) -> None:
        self.readers.pop(fd, None)
        self.writers.pop(fd, None)
        self.update(fd)

    def wait(self, seconds: float, only_urgent: bool = False) -> None:
        poller = self.urgent if only_urgent else self.everything
        for fd, mask in poller.poll(max(0, min(seconds, 86400)) * 1000):
            if mask & ~POLLOUT and fd in self.readers:
                self.readers[fd]()
            if mask & ~POLLIN and fd in self.writers:
                self.writers[fd]()


class Outbox:
    """Bytes on their way to a descriptor."""

    def __init__(self, loop: Loop, fd: int) -> None:
        set_blocking(fd, False)
        self.loop = loop
        self.fd = fd
        self.pending = bytearray()
        self.broken = False

    def attempt(self, data: bytes | bytearray) -> int:
        try:
            return len(data) if self.broken else write(self.fd, data)
        except BlockingIOError:
            return 0
        except OSError:
            self.broken = True
            return len(data)

    def send(self, data: bytes) -> None:
        done = 0 if self.pending else self.attempt(data)
        if done < len(data):
            self.pending += memoryview(data)[done:]
            self.loop.writers[self.fd] = self.resume
            self.loop.update(self.fd)

    def resume(self) -> None:
        del self.pending[:self.attempt(self.pending)]
        if not self.pending:
            del self.loop.writers[self.fd]
            self.loop.update(self.fd)
