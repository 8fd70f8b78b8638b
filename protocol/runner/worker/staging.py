"""Hidden folders in which an upload is put together, and the step that makes it appear."""
from __future__ import annotations

import os
from fcntl import LOCK_EX, LOCK_NB, lockf
from stat import S_ISDIR, S_ISLNK, S_ISREG
from time import time
from typing import TYPE_CHECKING

from ..common.files import is_private, remove
from .channel import Failure, shown

if TYPE_CHECKING:
    from .channel import Channel

PREFIX = b".holdfast-upload-"
NAME_DIGITS = 16
# Where no lock tells whether a folder's owner lives, it is taken for dead after this long.
UNLOCKED_SECONDS = 86400


def is_stale(folder: str) -> bool:
    """The system drops a lock when its process dies."""
    try:
        with open(folder + "/lock", "r+b", 0) as lock:
            lockf(lock, LOCK_EX | LOCK_NB)
        return True
    except FileNotFoundError:
        return os.stat(folder).st_mtime < time() - UNLOCKED_SECONDS


def sweep(parent: bytes) -> None:
    """Removes what a kernel left that was killed together with its supervisor."""
    try:
        with os.scandir(parent) as entries:
            found = [os.fsdecode(entry.path) for entry in entries if entry.name.startswith(PREFIX)
                     and len(entry.name) == len(PREFIX) + NAME_DIGITS]
    except OSError:
        return
    for folder in found:
        try:
            if is_private(folder) and is_stale(folder):
                remove(folder)
        except OSError:
            pass


def mode_at(path: bytes) -> int:
    """0 if nothing is there."""
    try:
        return os.lstat(path).st_mode
    except FileNotFoundError:
        return 0


class Staging:
    """Holds files and whole new folders, each of which one rename puts in its place."""

    def __init__(self, channel: Channel, overwrite: bool) -> None:
        self.channel = channel
        self.overwrite = overwrite
        # By device, since a rename can't cross from one to another.
        self.folders: dict[int, bytes] = {}
        self.locks: list[int] = []
        # Where each thing is to go, and where it is now.
        self.moves: dict[bytes, bytes] = {}
        channel.cleanups.append(self.discard)

    def folder_near(self, parent: bytes) -> bytes:
        device = os.stat(parent).st_dev
        if device not in self.folders:
            sweep(parent)
            name = PREFIX + os.urandom(NAME_DIGITS // 2).hex().encode()
            folder = self.folders[device] = os.path.join(parent, name)
            self.channel.report("staging", os.fsdecode(folder))
            os.mkdir(folder, 0o700)
            self.locks.append(os.open(folder + b"/new", os.O_WRONLY | os.O_CREAT, 0o600))
            try:
                # It gets its name only once it is held.
                lockf(self.locks[-1], LOCK_EX | LOCK_NB)
                os.rename(folder + b"/new", folder + b"/lock")
            except OSError:
                pass
        return self.folders[device]

    def check(self, target: bytes) -> bool:
        """Returns whether there is something to replace. Raises if that is not allowed."""
        mode = mode_at(target)
        if S_ISDIR(mode):
            raise Failure("exists", f"{shown(target)} is a folder, which is never replaced")
        if mode and not (S_ISREG(mode) or S_ISLNK(mode)):
            raise Failure("exists", f"{shown(target)} is a device, a FIFO or a socket, "
                                    "which is never replaced")
        if mode and not self.overwrite:
            raise Failure("exists", f"{shown(target)} exists already; "
                                    "ask for overwrite to replace it")
        return bool(mode)

    def reserve(self, target: bytes) -> bytes:
        """Where to make what will become `target`, whose parent exists."""
        self.check(target)
        if target in self.moves:
            raise FileExistsError
        path = b"%b/%d" % (self.folder_near(os.path.dirname(target)), len(self.moves))
        self.moves[target] = path
        return path

    def set_aside(self, target: bytes, path: bytes) -> None:
        """Keeps the old file, in case a later move fails. Its name stays in use if that can be."""
        try:
            if not S_ISDIR(mode_at(path)):
                return os.link(target, path + b".old", follow_symlinks=False)
        except (OSError, NotImplementedError):
            pass
        os.rename(target, path + b".old")

    def commit(self) -> None:
        """Makes all the moves, or none."""
        for target in self.moves:
            self.check(target)
        self.channel.committed = True
        try:
            for target, path in self.moves.items():
                if self.check(target) and (len(self.moves) > 1 or S_ISDIR(mode_at(path))):
                    self.set_aside(target, path)
                os.rename(path, target)
        except BaseException:
            self.undo()
            raise

    def undo(self) -> None:
        for target, path in self.moves.items():
            try:
                # A lone file was not set aside, and once it has moved the upload is whole.
                if not mode_at(path) and len(self.moves) > 1:
                    os.rename(target, path)
                if mode_at(path) and mode_at(path + b".old"):
                    os.rename(path + b".old", target)
            except OSError:
                pass

    def discard(self) -> None:
        # NFS keeps a removed file while it is open, and so its folder too.
        while self.locks:
            os.close(self.locks.pop())
        for folder in self.folders.values():
            remove(os.fsdecode(folder))
