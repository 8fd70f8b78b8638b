"""Connects a command to a kernel's supervisor, and waits until the link ends."""
from __future__ import annotations

import os
from _socket import SCM_RIGHTS, SOL_SOCKET, socket
from sys import byteorder
from typing import TYPE_CHECKING

from .channel import LINUX, READ_BYTES, connect, credentials, pack
from .command import answer

if TYPE_CHECKING:
    from .codec import Json


def is_private(path: str) -> bool:
    """Whether `path` is a real directory that only this user can change."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return status.st_uid == os.geteuid() and status.st_mode & 0o170022 == 0o040000


def abstract_address(incarnation: str) -> str:
    """A second way in, which outlasts the directory if a cell or a cleaner removes that."""
    return "@holdfast-" + incarnation


def reach(path: str, incarnation: str | None, timeout: float | None = None) -> socket | None:
    """A connection to the supervisor, or None if there is certainly nobody listening."""
    addresses = [path + "/socket"] if is_private(path) else []
    if LINUX and incarnation:
        addresses.append(abstract_address(incarnation))
    for address in addresses:
        try:
            connection = connect(address, timeout)
        except (FileNotFoundError, ConnectionRefusedError):
            continue
        if credentials(connection)[1] == os.geteuid():
            return connection
        connection.close()
    return None


def converse(connection: socket, message: bytes, hand_over: bool = False) -> bytes:
    """Sends a message, and returns all that comes back before the connection closes."""
    reply = b""
    try:
        if hand_over:
            stdio = bytes(4) + (1).to_bytes(4, byteorder)
            sent = connection.sendmsg([message[:1]], [(SOL_SOCKET, SCM_RIGHTS, stdio)])
            message = message[sent:]
        connection.sendall(message)
        while data := connection.recv(READ_BYTES):
            reply += data
    except ConnectionError:
        pass
    finally:
        connection.close()
    return reply


def attach(request: Json, rest: bytes) -> bool:
    """Returns False if the kernel is dead and the host has yet to hear it."""
    path, incarnation = request["dir"], request.get("incarnation")
    connection = reach(path, incarnation)
    if not connection:
        return False
    stream = request.get("wire") != "files"
    reply = converse(connection, pack("attach", incarnation, request, rest), stream)
    # The supervisor signs off with a dot. Without one it died, or dropped a stalled link.
    if reply.endswith(b"."):
        if not stream:
            answer(reply[:-1])
        return True
    connection = reach(path, incarnation)
    return bool(connection and converse(connection, pack("probe", incarnation)))
