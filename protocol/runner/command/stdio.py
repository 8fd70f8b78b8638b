"""A command's stdin and stdout, which lead to the host."""
from __future__ import annotations

import os
import sys
from select import select
from time import monotonic
from typing import TYPE_CHECKING

from ..common.codec import Damaged, assemble, frame, from_json, parse
from ..common.descriptors import write_all

if TYPE_CHECKING:
    from ..common.codec import Json

# While a command is kept from answering, the host hears this often that the link is alive.
HEARTBEAT_SECONDS = 0.25


class Failed(Exception):
    """The request can't work, and nothing ran."""


def answer(data: bytes) -> None:
    # A supervisor that had this descriptor has made it non-blocking.
    os.set_blocking(1, True)
    write_all(1, data)


def read_open() -> tuple[Json, bytes]:
    """The `open` document, and the input that was read past it."""
    pieces = bytearray()
    rest = b""
    while True:
        # A large read1() leaves nothing in the buffer, so the descriptor can be handed on.
        data = sys.stdin.buffer.read1(1 << 20)  # type: ignore[attr-defined]
        if not data:
            raise Damaged("the input ended before `open`")
        rest += data
        while b"\n" in rest:
            line, _, rest = rest.partition(b"\n")
            found = parse(line)
            whole = found and found[0] == b"open" and assemble(pieces, *found[3:])
            if whole:
                return from_json(whole), rest


def read_to_end() -> bytes:
    """Reads the rest of stdin. If that is slow it reports progress, so the host keeps waiting."""
    data = bytearray()
    due = monotonic() + HEARTBEAT_SECONDS
    # Over a slow link input comes in large packets, and the host has waited for the first already.
    # So progress is told as a long wait begins, and not only when it ends.
    while True:
        if not select([0], [], [], max(0, due - monotonic()))[0] or monotonic() >= due:
            answer(frame(b"pong", 0, 0, len(data)))
            due = monotonic() + HEARTBEAT_SECONDS
        if not (piece := sys.stdin.buffer.read1(1 << 20)):  # type: ignore[attr-defined]
            return bytes(data)
        data += piece
