"""Requests to the supervisor, from any thread or process of a kernel."""
from __future__ import annotations

from os import close, getpid
from typing import TYPE_CHECKING

from . import imports
from .channel import Descriptor, connect, pack, receive, write_all

if TYPE_CHECKING:
    from .channel import Message

# A connection carries one request at a time, so answers need no sorting and threads no lock.
idle: list[tuple[int, Descriptor]] = []
IDLE_CONNECTIONS = 16


def take_connection() -> Descriptor:
    try:
        while True:
            owner, connection = idle.pop()
            if owner == getpid() and connection.is_intact():
                return connection
    except IndexError:
        return Descriptor(connect(imports.address).detach())


def ask(*request: object) -> Message:
    connection = take_connection()
    try:
        write_all(connection.fd, pack(*request))
        answer = receive(connection.fd, bytearray())
    except BaseException:
        # The answer may still come, and must not reach the next request.
        close(connection.fd)
        raise
    if len(idle) < IDLE_CONNECTIONS:
        idle.append((getpid(), connection))
    else:
        close(connection.fd)
    return answer
