"""Ends kernels on request, and removes what dead ones left."""
from __future__ import annotations

import os
from _socket import timeout as SocketTimeout

from .attach import converse, is_private, reach
from .channel import credentials, pack

# A supervisor answers sooner, even when it has to wait for a large worker to die.
PATIENCE_SECONDS = 3.0


def is_kernel_directory(path: str) -> bool:
    prefix, _, name = os.path.basename(path).partition("-")
    name = name.partition(".")[0]
    return (prefix == "holdfast" and len(name) == 16 and not name.strip("0123456789abcdefABCDEF")
            and is_private(path))


def remove(path: str) -> None:
    """Removes a file or a tree, as far as it can. Links are not followed."""
    try:
        if os.lstat(path).st_mode & 0o170000 != 0o040000:
            return os.unlink(path)
        os.chmod(path, 0o700)
        for name in os.listdir(path):
            remove(f"{path}/{name}")
        os.rmdir(path)
    except OSError:
        pass


def dispose(path: str, incarnation: str | None) -> None:
    from .remains import read_state
    ours = not incarnation or read_state(path).get("incarnation") in (None, incarnation)
    connection = reach(path if ours else "", incarnation, PATIENCE_SECONDS)
    if connection:
        supervisor = credentials(connection)[0]
        try:
            converse(connection, pack("dispose", incarnation or None))
        except SocketTimeout:
            # It still holds the socket, so the pid is still its own.
            if not supervisor or not ours:
                raise
            from .processes import kill_tree
            kill_tree(supervisor)
    if ours and is_kernel_directory(path):
        remove(path)


def prune(path: str) -> None:
    """Removes an old directory unless its kernel lives."""
    if is_kernel_directory(path):
        connection = reach(path, None, PATIENCE_SECONDS)
        if connection:
            connection.close()
        else:
            remove(path)
