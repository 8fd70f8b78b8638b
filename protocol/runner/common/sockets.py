"""Unix sockets: their addresses, and who is at the other end."""
from __future__ import annotations

import os
from _socket import AF_UNIX, SCM_RIGHTS, SOL_SOCKET, socket
from sys import byteorder
from typing import Callable

from .machine import LINUX


def abstract_address(incarnation: str) -> str:
    """A kernel's second address, which still works if its directory is removed."""
    return "@holdfast-" + incarnation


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


def send_descriptors(fd: int, data: bytes, *fds: int) -> None:
    """`data` has to be short enough to leave in one piece."""
    connection = socket(fileno=fd)
    try:
        connection.settimeout(None)
        numbers = b"".join([each.to_bytes(4, byteorder) for each in fds])
        connection.sendmsg([data], [(SOL_SOCKET, SCM_RIGHTS, numbers)])
    finally:
        connection.detach()


def pass_credentials(connection: socket) -> None:
    """Has the system add the sender's process and user to each message. gVisor gets these right."""
    from _socket import SO_PASSCRED
    connection.setsockopt(SOL_SOCKET, SO_PASSCRED, 1)


def claimed_peer(connection: socket) -> tuple[int, int]:
    from _socket import SO_PEERCRED
    fields = memoryview(connection.getsockopt(SOL_SOCKET, SO_PEERCRED, 12)).cast("I")
    return fields[0], fields[1]


def knows_peers() -> bool:
    """Whether the system tells who is at the other end of a socket.

    gVisor names the caller itself, even for a socket that has no other end.
    """
    try:
        lone = socket(AF_UNIX)
        try:
            return LINUX and claimed_peer(lone)[0] != os.getpid()
        finally:
            lone.close()
    except OSError:
        return False


# Without this, a command trusts only a socket in the kernel's directory, and no abstract name.
KNOWS_PEERS = knows_peers()


def credentials(connection: socket) -> tuple[int, int]:
    """The process at the other end, or 0 if that is unknown, and its user."""
    return claimed_peer(connection) if KNOWS_PEERS else (0, os.geteuid())
