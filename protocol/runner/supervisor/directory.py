"""A kernel's private directory, and the sockets and the FIFO that its supervisor listens on."""
from __future__ import annotations

import os
from _socket import AF_UNIX, socket
from fcntl import LOCK_EX, LOCK_NB, lockf
from typing import TYPE_CHECKING

from ..common.codec import to_json
from ..common.descriptors import write_all
from ..common.files import LINKS, SOCKET, STATE, WAKE, remove
from ..common.machine import LINUX, identity
from ..common.sockets import KNOWS_PEERS, abstract_address, at_address

if TYPE_CHECKING:
    from ..common.codec import Json

# `state` is written in full at the start, so that a full disk still has room for the cause.
STATE_BYTES = 1024
BACKLOG = 1024


def latest_cell(number: int, token: str) -> bytes:
    """The first line of `state`, which has a fixed length so that it can be replaced alone."""
    return b"%020d %-80.80b" % (number, token.encode("ascii", "replace"))


class Directory:
    """`path` is empty where there is nowhere to write."""

    def __init__(self, incarnation: str, reads_files: bool) -> None:
        self.incarnation = incarnation
        # Tells commands to pass cells and tool calls through `cells/` and `rpc/`.
        self.reads_files = reads_files
        self.machine = identity()
        self.path = ""
        # The socket that the kernel's own processes try first.
        self.address = ""
        self.state = -1
        self.wake = -1
        self.listeners: list[socket] = []

    def create(self, path: str, needs_socket: bool) -> None:
        """Builds it under another name, so that whoever finds it can also connect."""
        path.encode()
        draft = f"{path}.{os.urandom(4).hex()}"
        os.mkdir(draft, 0o700)
        self.address = path + SOCKET
        try:
            for folder in ("/cells", "/rpc", LINKS):
                os.mkdir(draft + folder, 0o700)
            self.state = os.open(draft + STATE, os.O_WRONLY | os.O_CREAT, 0o600)
            write_all(self.state, self.record(0, "", None))
            self.make_fifo(draft + WAKE)
            try:
                self.listen(draft + SOCKET)
            except OSError:
                if needs_socket or self.wake < 0 and not self.listen_abstract():
                    raise
            os.rename(draft, path)
        except OSError:
            self.address = ""
            self.close()
            remove(draft)
            raise
        self.path = path

    def make_fifo(self, path: str) -> None:
        try:
            os.mkfifo(path, 0o600)
            # Being a writer too keeps it from reading as ended whenever a caller closes it.
            self.wake = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        except (OSError, AttributeError):
            # A FIFO without a reader would be taken as proof of the kernel's death.
            remove(path)

    def listen(self, address: str) -> None:
        listener = socket(AF_UNIX)
        try:
            at_address(listener.bind, address)
            listener.listen(BACKLOG)
        except OSError:
            listener.close()
            raise
        self.listeners.append(listener)

    def listen_abstract(self) -> bool:
        """Where peers are unknown, only a process without a directory uses an abstract name."""
        if not (KNOWS_PEERS or LINUX and not self.address):
            return False
        try:
            self.listen(abstract_address(self.incarnation))
        except OSError:
            return False
        self.address = abstract_address(self.incarnation)
        return True

    def take_over(self) -> None:
        """Called by the supervisor. Callers learn its pid from a socket or from the lock."""
        for listener in self.listeners:
            listener.listen(BACKLOG)
        self.listen_abstract()
        try:
            lockf(self.wake, LOCK_EX | LOCK_NB)
        except (OSError, ValueError):
            pass

    def record(self, started: int, token: str, death: Json | None) -> bytes:
        facts = {"incarnation": self.incarnation, "machine": self.machine, "death": death,
                 "reads_files": self.reads_files}
        return (latest_cell(started, token) + b"\n" + to_json(facts)).ljust(STATE_BYTES)

    def overwrite(self, data: bytes) -> bool:
        """Replaces the start of `state`. If that fails the file is removed, since it would lie."""
        if self.state < 0:
            return False
        try:
            os.pwrite(self.state, data, 0)
            return True
        except OSError:
            remove(self.path + STATE)
            os.close(self.state)
            self.state = -1
            return False

    def listening(self) -> list[int]:
        return [each.fileno() for each in self.listeners] + [self.wake] * (self.wake >= 0)

    def close(self) -> None:
        while self.listeners:
            self.listeners.pop().close()
        for fd in {self.state, self.wake} - {-1}:
            os.close(fd)
        self.state = self.wake = -1
