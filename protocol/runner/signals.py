"""Lets signal handlers raise only inside a cell. Elsewhere an exception could lose a message."""
from __future__ import annotations

import _signal  # type: ignore[import]
from _signal import SIGINT, getsignal, signal
from os import getpid, write
from typing import Any

in_cell = False
worker = getpid()


def complain(error: BaseException) -> None:
    try:
        write(2, f"Exception outside a cell: {error!r}\n".encode("utf-8", "backslashreplace"))
    except BaseException:
        pass


def on_sigint(*_: object) -> None:
    if in_cell or getpid() != worker:
        raise KeyboardInterrupt


class Guard:
    def __init__(self, handler: Any) -> None:
        self.handler = handler

    def __call__(self, *arguments: object) -> None:
        try:
            self.handler(*arguments)
        except BaseException as error:
            if in_cell or getpid() != worker:
                raise
            complain(error)


def unguarded(handler: Any) -> Any:
    return handler.handler if type(handler) is Guard else handler


def install() -> None:
    vars(_signal).update(
        signal=lambda number, handler: unguarded(
            signal(number, Guard(handler) if callable(handler) else handler)),
        getsignal=lambda number: unguarded(getsignal(number)))
    restore()


def restore() -> None:
    """Every cell starts out interruptible."""
    if getsignal(SIGINT) is not on_sigint:
        signal(SIGINT, on_sigint)
