"""Names in a kernel's directory, and file operations that survive a full or missing disk."""
from __future__ import annotations

import os

from .descriptors import READ_BYTES, write_all

STATE = "/state"
SOCKET = "/socket"
WAKE = "/wake"
LINKS = "/links"
LAST_OUTPUT = "/output"
# The length of a pair of FIFOs' name in `links/`. It is fixed, so `wake` needs no separators.
NAME_BYTES = 16


def is_private(path: str) -> bool:
    """Whether `path` is a real directory that only this user can change."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return status.st_uid == os.geteuid() and status.st_mode & 0o170022 == 0o040000


def read_at(path: str, offset: int, size: int) -> bytes:
    """Up to `size` bytes, or none if the file can't be read."""
    try:
        fd = os.open(path, os.O_RDONLY)
        try:
            return os.pread(fd, size, offset) if offset else os.read(fd, size)
        finally:
            os.close(fd)
    except OSError:
        return b""


def read_small(path: str) -> str:
    return read_at(path, 0, READ_BYTES).decode("utf-8", "replace")


def write_at(path: str, offset: int, data: bytes, is_end: bool = True) -> bool:
    """Returns whether all was written. With `is_end`, the file ends after `data`."""
    try:
        fd = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.lseek(fd, offset, 0)
            write_all(fd, data)
            if is_end:
                os.ftruncate(fd, offset + len(data))
        finally:
            os.close(fd)
        return True
    except (OSError, OverflowError):
        # Part of a file is of no use, and would take the last room on the disk.
        remove(path)
        return False


def publish(path: str, data: bytes) -> bool:
    """Writes a file that is either whole or absent."""
    draft = path + ".tmp"
    try:
        write_at(draft, 0, data)
        os.rename(draft, path)
        return True
    except OSError:
        remove(draft)
        return False


def paths_in(folder: str) -> list[str]:
    try:
        return [f"{folder}/{name}" for name in os.listdir(folder)]
    except OSError:
        return []


def remove(path: str) -> None:
    """Removes a file or a tree, as far as it can. Links are not followed."""
    try:
        if os.lstat(path).st_mode & 0o170000 != 0o040000:
            return os.unlink(path)
        os.chmod(path, 0o700)
        for each in paths_in(path):
            remove(each)
        os.rmdir(path)
    except OSError:
        pass
