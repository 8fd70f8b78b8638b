"""Ends kernels on request, and removes what dead ones left."""
from __future__ import annotations

import os
from time import monotonic, time
from typing import TYPE_CHECKING

from ..common.codec import frame
from ..common.descriptors import write_all
from ..common.files import LAST_OUTPUT, is_private, remove
from ..common.loader import sources
from ..common.machine import LINUX
from ..common.messages import pack
from .reach import reach, read_state
from .stdio import HEARTBEAT_SECONDS, answer

if TYPE_CHECKING:
    from ..common.codec import Json
    from ..common.connection import Connection

# A supervisor answers sooner, even after an orderly end and the death of a large worker.
PATIENCE_SECONDS = 5.0
# A command of the `files` wire has to return within about 2 s, and the host then sends another.
FILES_SECONDS = 1.5


def is_kernel_directory(path: str) -> bool:
    prefix, _, name = os.path.basename(path).partition("-")
    name = name.partition(".")[0]
    return (prefix == "holdfast" and len(name) == 16 and not name.strip("0123456789abcdefABCDEF")
            and is_private(path))


def overdue_for(path: str) -> float:
    """Seconds since a brief command first gave up waiting, so later ones do not start over."""
    try:
        os.close(os.open(path + "/ending", os.O_CREAT, 0o600))
        return time() - os.stat(path + "/ending").st_mtime
    except OSError:
        return 0.0


def await_end(connection: Connection, seconds: float) -> bool:
    """Whether the supervisor answered, or died, in that time."""
    give_up = monotonic() + seconds
    while monotonic() < give_up:
        if not connection.wait(HEARTBEAT_SECONDS):
            try:
                answer(frame(b"pong"))
            except OSError:
                # The kernel has to end even though the host has left.
                pass
        # A FIFO that never had a writer does not poll as ended, so a death has to be noted here.
        elif not connection.held or not connection.await_accept():
            return True
    return False


def lock_holder(fd: int) -> int:
    """The pid of the supervisor that has locked `wake`, or 0. A lock ends with its process."""
    from fcntl import F_GETLK, fcntl
    try:
        # A `struct flock` of zeros asks about the whole file, and `l_pid` is its seventh word.
        return max(0, memoryview(fcntl(fd, F_GETLK, bytes(32))).cast("i")[6]) if LINUX else 0
    except OSError:
        return 0


def kill_tree(root: int) -> None:
    """Kills a supervisor that does not answer. It goes last, so that it collects the orphans."""
    from _signal import SIGKILL, SIGSTOP  # type: ignore[import]
    from ..common.processes import descendants, scan, send
    send(root, SIGSTOP)
    killed: set[int] = set()
    while left := {process.pid for process in descendants(root, scan())} - killed:
        for pid in left:
            send(pid, SIGKILL)
        killed |= left
    send(root, SIGKILL)


def request_end(path: str, incarnation: str | None, keep: bool, brief: bool) -> bool:
    """Asks a supervisor to end its kernel, and kills it if it does not answer.

    Returns False if the command is `brief`, and the kernel needs longer than it can wait.
    """
    connection = reach(path, incarnation, PATIENCE_SECONDS)
    if not connection:
        return True
    try:
        # The supervisor holds its socket or its lock as long as it lives, so the pid is its own.
        supervisor = lock_holder(connection.held[0]) if connection.held else connection.pid
        write_all(connection.writer, pack("dispose", incarnation or None, keep))
        if await_end(connection, FILES_SECONDS if brief else PATIENCE_SECONDS):
            return True
        waited = FILES_SECONDS + (overdue_for(path) if is_private(path) else 0)
        if brief and waited < PATIENCE_SECONDS:
            return False
    except ConnectionError:
        return True
    finally:
        connection.close()
    if not supervisor or not path:
        raise OSError("the kernel's supervisor does not answer")
    kill_tree(supervisor)
    return True


def forget_checkpoint(kernel: Json) -> None:
    if kernel.get("checkpoint") and "command.checkpoint_removal" in sources:
        from .checkpoint_removal import remove_checkpoint
        remove_checkpoint(kernel["checkpoint"], lock_holder)


def dispose_all(kernels: list[Json], keep: bool, brief: bool) -> list[str] | None:
    """Returns the directories that were kept for their last output, or None if not yet done."""
    unread = []
    for kernel in kernels:
        path, incarnation = kernel["dir"], kernel.get("incarnation")
        # A kernel that finds its checkpoint gone does not save as it ends.
        forget_checkpoint(kernel)
        ours = not incarnation or read_state(path).get("incarnation") in (None, incarnation)
        if not request_end(path if ours else "", incarnation, keep, brief):
            return None
        forget_checkpoint(kernel)
        if not ours or not is_kernel_directory(path):
            continue
        if keep and os.path.exists(path + LAST_OUTPUT):
            unread.append(path)
        else:
            remove(path)
    return unread
