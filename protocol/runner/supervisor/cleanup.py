"""Closes and removes a dead kernel's directory."""
from __future__ import annotations

from time import monotonic
from typing import TYPE_CHECKING

from ..common.files import WAKE, remove

if TYPE_CHECKING:
    from .kernel import Kernel

# How long a dead kernel's supervisor waits for its link.
FLUSH_SECONDS = 10.0


def stop_listening(kernel: Kernel) -> None:
    for fd in kernel.directory.listening():
        kernel.loop.forget(fd)
    kernel.directory.close()
    kernel.exit_at = monotonic() + FLUSH_SECONDS


def remove_directory(kernel: Kernel) -> None:
    # Once it is removed, the name may become another kernel's.
    path, kernel.directory.path = kernel.directory.path, ""
    if path:
        # Callers add FIFOs for as long as they can open `wake`.
        remove(path + WAKE)
        remove(path)
    stop_listening(kernel)


def answer_disposers(kernel: Kernel) -> None:
    """Tells the commands that asked for the end that it has come."""
    if kernel.discards_output or not kernel.saved_background:
        remove_directory(kernel)
    else:
        stop_listening(kernel)
    while kernel.disposers:
        peer = kernel.disposers.pop()
        peer.outbox.attempt(b".")
        peer.close()
