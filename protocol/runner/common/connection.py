"""A two-way stream of bytes to a supervisor, over a socket or over a pair of FIFOs."""
from __future__ import annotations

import os
from _socket import AF_UNIX, socket
from errno import ENXIO
from select import POLLIN, poll

from .files import LINKS, NAME_BYTES, WAKE, remove
from .sockets import KNOWS_PEERS, at_address, credentials, pass_credentials


class Connection:
    """On a socket, `reader` and `writer` are the same descriptor."""

    def __init__(self, reader: int = -1, writer: int = -1, pid: int = 0) -> None:
        self.reader = reader
        self.writer = writer
        # The supervisor's, or 0 if the system does not tell.
        self.pid = pid
        # Until a supervisor accepts a pair of FIFOs: their path, less its ending, and descriptors
        # of `wake` and of the far end of `writer`.
        self.path = ""
        self.held: list[int] = []

    def wait(self, seconds: float | None = None) -> bool:
        """Whether there is input, or its end, in that time. Being accepted counts as input."""
        poller = poll()
        poller.register(self.reader, POLLIN)
        if self.held:
            # The system reports an error on `wake` once no supervisor has it open.
            poller.register(self.held[0], 0)
        return bool(poller.poll(seconds and seconds * 1000))

    def await_accept(self) -> bool:
        """Waits until the supervisor has the other ends. Returns False if it died first."""
        if not self.held:
            return True
        self.wait()
        os.set_blocking(self.reader, True)
        accepted = bool(os.read(self.reader, 1))
        self.release()
        return accepted

    def release(self) -> None:
        if self.held:
            remove(self.path + ".in")
            remove(self.path + ".out")
        while self.held:
            os.close(self.held.pop())

    def close(self) -> None:
        self.release()
        for fd in {self.reader, self.writer} - {-1}:
            os.close(fd)


def dial_socket(address: str, timeout: float | None = None, verify: bool = False) -> Connection:
    """With `verify`, a listener of another user counts as none."""
    end = socket(AF_UNIX)
    try:
        end.settimeout(timeout)
        if address.startswith("@") and not KNOWS_PEERS:
            pass_credentials(end)
        at_address(end.connect, address)
        end.settimeout(None)
        pid, user = credentials(end)
        if verify and user != os.geteuid():
            raise ConnectionRefusedError
        fd = end.detach()
        return Connection(fd, fd, pid)
    finally:
        end.close()


def dial_fifo(directory: str) -> Connection:
    """Makes two FIFOs in `links/`, and writes their name to `wake`. Call `await_accept` next."""
    name = os.urandom(NAME_BYTES // 2).hex()
    connection = Connection()
    path = connection.path = f"{directory}{LINKS}/{name}"
    try:
        connection.held.append(os.open(directory + WAKE, os.O_WRONLY | os.O_NONBLOCK))
        if not os.path.isdir(directory + LINKS):
            # It is mostly empty, so a cleaner of old files may have removed it.
            os.mkdir(directory + LINKS, 0o700)
        os.mkfifo(path + ".in", 0o600)
        os.mkfifo(path + ".out", 0o600)
        connection.reader = os.open(path + ".out", os.O_RDONLY | os.O_NONBLOCK)
        # A FIFO can be opened for writing only while it has a reader.
        connection.held.append(os.open(path + ".in", os.O_RDONLY | os.O_NONBLOCK))
        connection.writer = os.open(path + ".in", os.O_WRONLY)
        os.write(connection.held[0], name.encode())
    except BaseException as error:
        connection.close()
        if getattr(error, "errno", 0) == ENXIO or isinstance(error, BrokenPipeError):
            raise ConnectionRefusedError("no supervisor is listening") from None
        raise
    return connection
