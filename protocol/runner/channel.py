"""Messages between the processes of one kernel: tuples of plain values, led by a verb."""
from __future__ import annotations

import os
from _socket import AF_UNIX, SOL_SOCKET, socket
from marshal import dumps, loads
from os import fstat, read, write
from sys import platform
from typing import TYPE_CHECKING, Any, Callable, Tuple

if TYPE_CHECKING:
    Message = Tuple[Any, ...]

READ_BYTES = 65536
# Starts each message. A cell can write to any descriptor, and what it wrote is skipped.
MARK = b"\xfehf1"
# Tells a kernel's descendants where its supervisor listens.
ADDRESS_VARIABLE = "HOLDFAST_KERNEL"
# A subprocess learns which cell started it from the cell's count modulo this. The C library never
# frees the value of an environment variable, so the values have to repeat.
TURNS = 4096
LINUX = platform == "linux"


class Descriptor:
    """One of the runner's descriptors. A cell may close it, and the number may be used again."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.inode = fstat(fd).st_ino

    def is_intact(self) -> bool:
        try:
            return fstat(self.fd).st_ino == self.inode
        except OSError:
            return False


def pack(*message: Any) -> bytes:
    # A fixed format, since another version of Python may be at the other end.
    data = dumps(message, 4)
    return MARK + len(data).to_bytes(4, "big") + data


def unpack(buffer: bytearray) -> Message | None:
    """Removes the first message from `buffer`, if it is whole."""
    if not buffer.startswith(MARK):
        start = buffer.find(MARK)
        del buffer[:start if start > 0 else 1 - len(MARK)]
    end = 8 + int.from_bytes(buffer[4:8], "big")
    if len(buffer) < end:
        return None
    data = buffer[8:end]
    del buffer[:end]
    message: Message = loads(data)
    return message


def write_all(fd: int, data: bytes) -> None:
    done = write(fd, data)
    while done < len(data):
        done += write(fd, memoryview(data)[done:])


def receive(fd: int, buffer: bytearray) -> Message:
    """Waits for the next message."""
    while True:
        message = unpack(buffer) if buffer else None
        if message is not None:
            return message
        data = read(fd, READ_BYTES)
        if not data:
            raise EOFError("the supervisor is gone")
        buffer += data


def at_address(action: Callable[[str], None], address: str) -> None:
    """Binds or connects. `@` starts a name in Linux's abstract namespace."""
    if address[0] == "@":
        return action("\0" + address[1:])
    if len(os.fsencode(address)) < 100:
        return action(address)
    # Too long for a socket address.
    folder, name = os.path.split(address)
    here = os.open(".", getattr(os, "O_PATH", os.O_RDONLY))
    try:
        os.chdir(folder)
        action(name)
    finally:
        os.fchdir(here)
        os.close(here)


def connect(address: str, timeout: float | None = None) -> socket:
    connection = socket(AF_UNIX)
    try:
        connection.settimeout(timeout)
        at_address(connection.connect, address)
    except BaseException:
        connection.close()
        raise
    return connection


def credentials(connection: socket) -> tuple[int, int]:
    """The process and user at the other end. Only Linux tells; elsewhere the directory guards."""
    if not LINUX:
        return 0, os.geteuid()
    from _socket import SO_PEERCRED
    fields = memoryview(connection.getsockopt(SOL_SOCKET, SO_PEERCRED, 12)).cast("I")
    return fields[0], fields[1]
