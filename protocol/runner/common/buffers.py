"""Lets a connection take a large piece in one write, which saves a copy and a wake-up."""
from __future__ import annotations

from _socket import SO_SNDBUF, SOL_SOCKET, socket
from os import get_blocking, set_blocking

SEND_BYTES = 1 << 20


def widen_socket(fd: int) -> None:
    """The system may grant less. A FIFO stays as it is."""
    blocking = get_blocking(fd)
    try:
        connection = socket(fileno=fd)
        try:
            # A default timeout for sockets, which a cell may have set, changes this.
            set_blocking(fd, blocking)
            connection.setsockopt(SOL_SOCKET, SO_SNDBUF, SEND_BYTES)
        finally:
            connection.detach()
    except OSError:
        pass
