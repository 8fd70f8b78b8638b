"""Connects a command to a kernel's supervisor, and waits until the link ends."""
from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..common.codec import Damaged, parse
from ..common.descriptors import READ_BYTES, write_all
from ..common.machine import LINUX
from ..common.messages import MARK, pack, unpack
from ..common.sockets import send_descriptors
from .reach import reach, read_state
from .stdio import answer

if TYPE_CHECKING:
    from ..common.codec import Json
    from ..common.connection import Connection
    from ..common.messages import Message
    from ..common.wire_files import Part


def converse(connection: Connection, message: bytes, hand_over: bool = False) -> Message:
    """Sends a message, with stdin and stdout if `hand_over`, and waits for the answer.

    That is a message, or frames and a dot, which give `("frames", data)`. It is empty if the
    supervisor died, or dropped a stalled link.
    """
    reply = bytearray()
    try:
        connection.await_accept()
        if hand_over:
            send_descriptors(connection.writer, message[:1], 0, 1)
            message = message[1:]
        write_all(connection.writer, message)
        while data := os.read(connection.reader, READ_BYTES):
            reply += data
            if reply[0] == MARK[0]:
                if whole := len(reply) > len(MARK) and unpack(reply):
                    return whole
            elif reply.endswith(b"."):
                return "frames", bytes(reply[:-1])
    except ConnectionError:
        pass
    return ()


def store_documents(directory: str, frames: bytes) -> list[Part]:
    """Writes the cells and tool replies among `frames` to their files."""
    from ..common.wire_files import REPLY, REQUEST, store
    parts: list[Part] = []
    *lines, unfinished = frames.split(b"\n")
    for line in lines:
        try:
            found = parse(line)
        except Damaged:
            # The supervisor stops at this line, and acts on nothing after it.
            return [*parts, line + b"\n"]
        if found and found[0] == b"cell":
            parts.append(store(directory, REQUEST % found[1], found))
        elif found and found[0] == b"reply":
            parts.append(store(directory, REPLY % found[2], found))
        else:
            parts.append(line + b"\n")
    return [*parts, unfinished]


def exchange_files(connection: Connection, request: Json, frames: bytes) -> Message:
    """Delivers frames and fetches the reply. Either is sent whole if its files are of no use."""
    path, incarnation = request["dir"], request.get("incarnation")
    state = read_state(path)
    reply: Message = ("resend",)
    if state.get("reads_files") and incarnation in (None, state["incarnation"]):
        request = dict(request, reads_files=True)
        parts = store_documents(path, frames) if frames else frames
        reply = converse(connection, pack("attach", incarnation, request, parts))
    if reply == ("resend",):
        reply = converse(connection, pack("attach", incarnation, request, frames))
    if reply and reply[0] == "stored":
        from ..common.wire_files import load
        loaded = load(path, reply[1])
        return ("frames", loaded) if loaded else converse(connection, pack("resend"))
    return reply


def is_alive(path: str, incarnation: str | None) -> bool:
    connection = reach(path, incarnation)
    return bool(connection and converse(connection, pack("probe", incarnation)))


def attach(request: Json, rest: bytes) -> bool:
    """Returns False if the kernel is dead and the host has yet to hear it."""
    path, incarnation = request["dir"], request.get("incarnation")
    files = request.get("wire") == "files"
    # Other systems' `poll` may miss the closing of a FIFO, so there they are the last resort.
    connection = reach(path, incarnation, None, files and LINUX)
    if not connection:
        return False
    usable = files or connection.reader == connection.writer
    reply: Message = ()
    if files:
        reply = exchange_files(connection, request, rest)
    elif usable:
        reply = converse(connection, pack("attach", incarnation, request, rest), True)
    connection.close()
    if reply and files:
        answer(reply[1])
    if not reply and not is_alive(path, incarnation):
        return False
    if not usable:
        raise OSError("the kernel can't be reached by a socket; use the `files` wire")
    return True
