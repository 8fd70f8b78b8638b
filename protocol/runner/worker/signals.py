"""Lets signal handlers raise only inside a cell. Elsewhere an exception could lose a message."""
from __future__ import annotations

import _signal  # type: ignore[import]
import faulthandler
from _signal import SIG_DFL, SIGINT, SIGTERM, getsignal, pthread_sigmask, signal
from _thread import get_ident
from os import getpid, register_at_fork, write
from typing import Any, Callable

in_cell = False
# Set once the worker has begun to end, after which no signal of ours may disturb it.
leaving = False
worker = getpid()
# Tells the supervisor of a SIGTERM or a crash.
terminated_fd = -1
# The threads that have blocked SIGTERM only for the time of a fork.
forking: set[int] = set()
# Set while a snapshot is taken. In the copy it does not return.
on_fork: Callable[[], None] | None = None


def complain(error: BaseException) -> None:
    try:
        write(2, f"Exception outside a cell: {error!r}\n".encode("utf-8", "backslashreplace"))
    except BaseException:
        pass


def on_sigint(*_: object) -> None:
    if in_cell and not leaving or getpid() != worker:
        raise KeyboardInterrupt


def on_sigterm(*_: object) -> None:
    """Unwinds the cell, or the wait for one, so that the worker can end in order."""
    global leaving
    if not leaving:
        leaving = True
        raise KeyboardInterrupt


def before_fork() -> None:
    """A child that is terminated at once must not meet the worker's handler."""
    if SIGTERM not in pthread_sigmask(_signal.SIG_BLOCK, [SIGTERM]):
        forking.add(get_ident())


def after_fork() -> None:
    if on_fork:
        on_fork()
    if getpid() != worker and getsignal(SIGTERM) is on_sigterm:
        faulthandler.unregister(SIGTERM)
        signal(SIGTERM, SIG_DFL)
    if get_ident() in forking:
        forking.remove(get_ident())
        pthread_sigmask(_signal.SIG_UNBLOCK, [SIGTERM])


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
    if handler is on_sigterm:
        # Libraries add a handler of their own only in place of the default.
        return SIG_DFL
    return handler.handler if type(handler) is Guard else handler


def handle_unguarded(number: int, handler: Any) -> None:
    """Sets a handler that may raise outside a cell too."""
    signal(number, handler)


def install(terminated: int) -> None:
    global terminated_fd
    terminated_fd = terminated
    register_at_fork(before=before_fork, after_in_parent=after_fork, after_in_child=after_fork)
    vars(_signal).update(
        signal=lambda number, handler: unguarded(
            signal(number, Guard(handler) if callable(handler) else handler)),
        getsignal=lambda number: unguarded(getsignal(number)))
    restore()


def report_crashes() -> None:
    """Only for a worker whose supervisor is another process, since the writes can block."""
    faulthandler.enable(terminated_fd)


def restore() -> None:
    """Every cell starts out interruptible."""
    if getsignal(SIGINT) is not on_sigint:
        signal(SIGINT, on_sigint)
    if getsignal(SIGTERM) == SIG_DFL:
        faulthandler.unregister(SIGTERM)
        signal(SIGTERM, on_sigterm)
        # Python's handlers wait for C code to return. This one writes at once, which starts the
        # supervisor's clock.
        faulthandler.register(SIGTERM, terminated_fd, False, True)
        _signal.siginterrupt(SIGTERM, True)
