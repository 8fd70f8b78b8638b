"""Requests to the supervisor, from any thread or process of a kernel."""
from __future__ import annotations

from os import close, getpid
from typing import TYPE_CHECKING

from ..common.descriptors import Descriptor, write_all
from ..common.messages import pack, receive
from .context import connect

if TYPE_CHECKING:
    from ..common.messages import Message

# A connection carries one request at a time, so answers need no sorting and threads no lock.
# Each entry has the process that owns it, its reader and its writer.
idle: list[tuple[int, Descriptor, Descriptor]] = []
IDLE_CONNECTIONS = 16


def take_connection() -> tuple[Descriptor, Descriptor]:
    try:
        while True:
            owner, reader, writer = idle.pop()
            if owner == getpid() and reader.is_intact() and writer.is_intact():
                return reader, writer
    except IndexError:
        pass
    connection = connect()
    return Descriptor(connection.reader), Descriptor(connection.writer)


def ask(*request: object) -> Message:
    reader, writer = take_connection()
    reusable = False
    try:
        write_all(writer.fd, pack(*request))
        answer = receive(reader.fd, bytearray())
        reusable = len(idle) < IDLE_CONNECTIONS
        return answer
    finally:
        if reusable:
            idle.append((getpid(), reader, writer))
        else:
            # After an error the answer may still come, and must not reach the next request.
            for fd in {reader.fd, writer.fd}:
                close(fd)
