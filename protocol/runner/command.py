"""The entry point of every command: reads `open` and does what it asks."""
from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from .channel import write_all
from .codec import Damaged, assemble, document, frame, from_json, parse

if TYPE_CHECKING:
    from .codec import Json


class Failed(Exception):
    """The request can't work, and nothing ran."""


def answer(data: bytes) -> None:
    # A supervisor may have had this descriptor.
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


def serve() -> None:
    request, rest = read_open()
    files = request.get("wire") == "files"
    if files:
        rest += sys.stdin.buffer.read()
    if request.get("dispose"):
        from .disposal import dispose
        for kernel in request["dispose"]:
            dispose(kernel["dir"], kernel.get("incarnation"))
    mode = request.get("mode")
    if mode == "attach":
        from .attach import attach
        if not attach(request, rest):
            from .remains import report
            report(request)
    elif mode == "spawn":
        from .spawn import spawn
        spawn(request, rest)
    elif mode == "once":
        from .once import run_once
        run_once(request, rest)
    elif mode == "dispose":
        answer(frame(b"disposed") + (frame(b"end") if files else b""))
    else:
        raise Failed(f"unknown mode {mode!r}")


def main() -> None:
    try:
        serve()
    except Failed as error:
        answer(document(b"failed", {"reason": str(error)}))
    except (OSError, ValueError) as error:
        # This says nothing about the kernel, so the host must see a broken link and no verdict.
        sys.exit(f"holdfast runner: {error}")
    os._exit(0)
