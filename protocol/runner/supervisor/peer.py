"""Exchanges messages with another process, without blocking."""
from __future__ import annotations

from _socket import CMSG_SPACE, SCM_RIGHTS, socket
from os import close, geteuid, read
from typing import TYPE_CHECKING, Callable

from ..common.descriptors import READ_BYTES
from ..common.messages import pack, unpack
from .loop import Loop, Outbox

if TYPE_CHECKING:
    from ..common.messages import Message
    MessageHandler = Callable[["Peer", Message], None]


class Peer:
    """Another process on this machine: the worker, a command, or a caller of tools."""

    def __init__(self, loop: Loop, fd: int, handler: MessageHandler, urgent: bool = True,
                 output: int | None = None) -> None:
        """Answers go to `output`, or else to `fd`."""
        self.loop = loop
        self.fd = fd
        self.handler = handler
        self.buffer = bytearray()
        self.outbox = Outbox(loop, fd if output is None else output)
        # Set until the first read, which may bring descriptors.
        self.connection: socket | None = None
        self.fds: list[int] = []
        # True while the other end's user is unknown. Its first message has to carry credentials.
        self.unverified = False
        self.closed = False
        loop.watch(fd, self.read, urgent)

    def read_first(self, connection: socket) -> bytes:
        data, extras, _, _ = connection.recvmsg(READ_BYTES, 2 * CMSG_SPACE(12))
        for _, kind, numbers in extras:
            if kind == SCM_RIGHTS:
                self.fds += memoryview(numbers).cast("i")
            elif memoryview(numbers).cast("I")[1] == geteuid():
                self.unverified = False
        connection.detach()
        self.connection = None
        return b"" if self.unverified else data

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
            for fd in {self.fd, self.outbox.fd, *self.fds}:
                self.loop.forget(fd)
                close(fd)
