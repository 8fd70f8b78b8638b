"""The supervisor's event loop. Nothing that it calls may block."""
from __future__ import annotations

from _socket import CMSG_SPACE, socket
from os import close, read, set_blocking, write
from select import POLLIN, POLLOUT, poll
from typing import TYPE_CHECKING, Callable

from .channel import READ_BYTES, pack, unpack

if TYPE_CHECKING:
    from .channel import Message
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


class Peer:
    """Another process on this machine: the worker, a command, or a caller of tools."""

    def __init__(self, loop: Loop, fd: int, handler: Callable[[Peer, Message], None],
                 urgent: bool = True) -> None:
        self.loop = loop
        self.fd = fd
        self.handler = handler
        self.buffer = bytearray()
        self.outbox = Outbox(loop, fd)
        # Set until the first read, which may bring descriptors.
        self.connection: socket | None = None
        self.fds: list[int] = []
        self.closed = False
        loop.watch(fd, self.read, urgent)

    def read_first(self, connection: socket) -> bytes:
        data, extras, _, _ = connection.recvmsg(READ_BYTES, CMSG_SPACE(8))
        for _, _, fds in extras:
            self.fds += memoryview(fds).cast("i")
        connection.detach()
        self.connection = None
        return data

    def read(self) -> bool:
        """Handles what has arrived, and says whether there was anything."""
        if self.closed:
            return False
        try:
            data = self.read_first(self.connection) if self.connection else read(
                self.fd, READ_BYTES)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        self.buffer += data
        try:
            while self.buffer and not self.closed and (message := unpack(self.buffer)):
                self.handler(self, message)
        except (ValueError, TypeError, EOFError, LookupError):
            # A peer that talks nonsense is dropped, and the kernel goes on.
            data = b""
        if not data:
            self.close()
        return bool(data)

    def send(self, *message: object) -> None:
        self.outbox.send(pack(*message))

    def close(self) -> None:
        if not self.closed:
            self.closed = self.outbox.broken = True
            if self.connection:
                self.connection.detach()
            for fd in (self.fd, *self.fds):
                self.loop.forget(fd)
                close(fd)
