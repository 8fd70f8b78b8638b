"""File descriptors in a process whose cells may close or reuse any of them."""
from __future__ import annotations

import os
from fcntl import F_DUPFD_CLOEXEC, fcntl
from os import fstat, write

READ_BYTES = 65536


class Descriptor:
    """One of the runner's descriptors. A cell may close it, and the number may be used again."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.inode = fstat(fd).st_ino

    def is_intact(self) -> bool:
        try:
            return fstat(self.fd).st_ino == self.inode
        except OSError:
            return False


def write_all(fd: int, data: bytes) -> None:
    done = write(fd, data)
    while done < len(data):
        done += write(fd, memoryview(data)[done:])


def redirect_to_null(*fds: int) -> None:
    try:
        null = os.open(os.devnull, os.O_RDWR)
    except OSError:
        # A bare chroot has no /dev. A pipe without a writer reads as empty too.
        null, writer = os.pipe()
        os.close(writer)
    for fd in fds:
        os.dup2(null, fd)
    if null in fds:
        os.set_inheritable(null, True)
    else:
        os.close(null)


def set_aside(fd: int) -> int:
    """A copy of a descriptor, far from the low numbers that a cell may close or reuse."""
    try:
        return fcntl(fd, F_DUPFD_CLOEXEC, 200)
    except OSError:
        return os.dup(fd)
