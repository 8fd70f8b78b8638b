"""An owner's checkpoint folder: whether it is safe, and which kernel may save there.

A kernel changes the checkpoint only by renames from and to a subfolder of its own. Its successor
takes that subfolder away, which stops it even from another machine.
"""
from __future__ import annotations

import os
from fcntl import LOCK_EX, LOCK_NB, LOCK_SH, lockf
from os import SEEK_CUR, lseek, pwrite
from typing import TYPE_CHECKING

from ..common import origin
from ..common.checkpoint_places import folders
from ..common.codec import from_json, to_json
from ..common.descriptors import set_aside, write_all
from ..common.files import paths_in, read_small, remove

if TYPE_CHECKING:
    from ..common.codec import Json

MANIFEST = "/manifest"
COUNTS = "/counts-"
KERNEL = "/kernel-"
# In a kernel's subfolder: the bytecode of its savers.
CODE = "/code"
# Savers lock this file, and keep their status in it. It is written in full at the start, so that
# a full disk still has room for the cause of a failure.
LOCK = "/lock"
STATUS_BYTES = 2048
# The descriptor of the counts rests at this offset. A cell may close it and use its number again,
# and asking for the offset shows that for much less than `fstat` costs.
COUNTS_OFFSET = 7_654_321
STICKY = 0o1000
# How a user namespace shows an owner from outside it, such as the real root.
UNMAPPED_USER = 65534


class Unusable(Exception):
    """Its text says why, as a phrase."""


def phrase(error: BaseException) -> str:
    return str(getattr(error, "strerror", None) or error or type(error).__name__)[:300]


def is_own_group(group: int) -> bool:
    """Whether it is the group that many systems make for one user alone."""
    try:
        from grp import getgrgid
        from pwd import getpwuid
        entry, user = getgrgid(group), getpwuid(os.geteuid()).pw_name
    except (ImportError, KeyError):
        return False
    return entry.gr_name == user != "root" and set(entry.gr_mem) <= {user}


def is_own_volume(path: str, status: os.stat_result) -> bool:
    """Whether it is a pod's own volume, in a container whose processes all have this user's id.

    Kubernetes leaves such a volume to root and opens it to all. A user who can close it must.
    """
    return path == origin.own_volume and os.geteuid() not in (0, status.st_uid)


def check_parents(path: str) -> None:
    """Raises if another user could put something else in the place of what is in `path`."""
    owners = [0, os.geteuid()]
    if read_small("/proc/self/uid_map").split()[2:3] not in ([], ["4294967295"]):
        owners.append(UNMAPPED_USER)
    for part in {path, os.path.realpath(path)}:
        while part:
            if os.path.lexists(part):
                status = os.lstat(part)
                safe = status.st_mode & STICKY or is_own_volume(part, status)
                mode = 0 if safe or os.path.islink(part) else status.st_mode
                if status.st_uid not in owners or mode & 0o002 or (
                        mode & 0o020 and not is_own_group(status.st_gid)):
                    raise Unusable(f"another user can write to {part}")
            part = os.path.dirname(part) if part.strip("/") else ""


def check_private(status: os.stat_result, path: str) -> None:
    """A link fails too, since its mode lets everybody write."""
    if status.st_uid != os.geteuid() or status.st_mode & 0o022 or os.path.islink(path):
        raise Unusable(f"{path} is a link, or another user can write to it")


def make_folders(path: str) -> None:
    if not os.path.lexists(path):
        make_folders(os.path.dirname(path))
        try:
            os.mkdir(path, 0o700)
            os.chmod(path, 0o700)
        except FileExistsError:
            pass


def create(path: str) -> int:
    """Opens a file for its owner alone, whatever the umask is."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    os.fchmod(fd, 0o600)
    return fd


def read_json(path: str) -> Json:
    try:
        return dict(from_json(read_small(path).encode()))
    except (ValueError, TypeError):
        return {}


def is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            lockf(file, LOCK_SH | LOCK_NB)
    except OSError as error:
        return isinstance(error, (BlockingIOError, PermissionError))
    return False


class Folder:
    def __init__(self, path: str) -> None:
        """Raises unless `path` is safe, or could be made safely."""
        root, name = os.path.split(os.path.abspath(path))
        check_parents(root)
        self.path = os.path.join(os.path.realpath(root), name)
        if os.path.lexists(self.path):
            check_private(os.lstat(self.path), self.path)
        self.own = self.path + KERNEL + origin.incarnation
        self.counts_path = self.path + COUNTS + origin.incarnation
        self.counts = -1

    def others(self) -> list[str]:
        """The subfolders of other kernels."""
        return [path for path in paths_in(self.path)
                if path.startswith(self.path + KERNEL) and path != self.own]

    def claim(self, by_force: bool) -> None:
        """Becomes the only kernel that can save here. Only `by_force` displaces a later one."""
        make_folders(self.path)
        check_parents(os.path.dirname(self.path))
        check_private(os.lstat(self.path), self.path)
        for other in self.others():
            if not by_force and read_json(other + LOCK).get("began", 0) > origin.start_time:
                raise Unusable("a later kernel has taken the checkpoint over")
            retired = f"{self.path}/retired-{os.urandom(8).hex()}"
            os.rename(other, retired)
            remove(retired)
        make_folders(self.own)
        try:
            with open(create(self.own + LOCK), "wb") as lock:
                lockf(lock, LOCK_SH | LOCK_NB)
                write_status(lock.fileno(), {})
        except BlockingIOError:
            # A saver of this kernel has it.
            pass
        except OSError:
            remove(self.own)
            raise
        if self.has_counts():
            os.close(self.counts)
        self.counts = -1

    def has_counts(self) -> bool:
        try:
            return lseek(self.counts, 0, SEEK_CUR) == COUNTS_OFFSET
        except OSError:
            return False

    def write_counts(self, line: bytes) -> None:
        if not self.has_counts():
            fd = create(self.counts_path)
            try:
                # A cell that wrote to the former descriptor has made the file longer.
                os.ftruncate(fd, len(line))
                lseek(fd, COUNTS_OFFSET, 0)
                self.counts = set_aside(fd)
            finally:
                os.close(fd)
            # The lock lasts as long as the worker, and keeps the folder from being pruned.
            lockf(self.counts, LOCK_EX | LOCK_NB)
        pwrite(self.counts, line, 0)


def write_status(lock: int, status: Json) -> None:
    lseek(lock, 0, 0)
    write_all(lock, to_json(dict(status, began=origin.start_time)).ljust(STATUS_BYTES))


def read_counts(path: str) -> tuple[int, int, int, str]:
    """A kernel's cells, values and snapshots so far, and the kernel that it took over from."""
    try:
        cells, values, snapshots, before = read_small(path).split()
        return int(cells), int(values), int(snapshots), before
    except ValueError:
        return 0, 0, 0, ""


def safe_folders(setting: Json) -> tuple[list[Folder], list[str]]:
    """Those that may be used, with the latest checkpoint first, and what rules the others out."""
    found, problems = [], []
    for path in folders(setting):
        try:
            found.append(Folder(path))
        except (OSError, ValueError, Unusable) as error:
            problems.append(f"{os.path.dirname(path)} can't be used: {phrase(error)}")

    def last_used(folder: Folder) -> float:
        return max([0.0] + [os.stat(path).st_mtime for path in paths_in(folder.path)
                            if path.endswith(MANIFEST)]) or float(bool(folder.others()))

    return sorted(found, key=last_used, reverse=True), problems
