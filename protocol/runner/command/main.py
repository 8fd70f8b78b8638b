"""The entry point of every command: reads `open` and does what it asks."""
from __future__ import annotations

import os
import sys

from ..common.codec import document, frame
from .stdio import Failed, answer, read_open, read_to_end


def serve() -> None:
    request, rest = read_open()
    files = request.get("wire") == "files"
    if files:
        rest += read_to_end()
    mode = request.get("mode")
    # The directories of ended kernels whose last output no cell has collected.
    unread: list[str] | None = []
    if request.get("dispose"):
        from .disposal import dispose_all
        unread = dispose_all(request["dispose"], mode != "dispose" or bool(request.get("keep")),
                             files and mode != "once")
    if unread is None:
        return answer(frame(b"end"))
    if mode == "attach":
        from .attach import attach
        if not attach(request, rest):
            from .dead_kernel import report
            report(request)
    elif mode == "spawn":
        from .spawn import spawn
        spawn(request, rest, unread)
    elif mode == "once":
        from .once import run_once
        run_once(request, rest, unread)
    elif mode == "dispose":
        answer(frame(b"disposed", 0, len(unread)) + (frame(b"end") if files else b""))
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
