"""Unpacks an archive beside its target, and then moves it there."""
from __future__ import annotations

import os
from io import FileIO
from stat import S_ISVTX, S_IWGRP, S_IWOTH
from typing import TYPE_CHECKING, Callable

from ..common.codec import to_json
from ..common.descriptors import write_all
from .archive import Entry, damaged
from .channel import Failure, failure_of, path_of, shown
from .staging import Staging

if TYPE_CHECKING:
    from ..common.codec import Json
    from .channel import Channel


def is_plain_name(name: bytes) -> bool:
    return name not in (b"", b".", b"..") and b"/" not in name and b"\0" not in name


def source_name(given: object, totals: bytes) -> bytes:
    """The archive has the exact bytes of a name that JSON could only come close to."""
    exact = totals.split(b" ", 2)[-1]
    if given is None or exact.decode("utf-8", "replace") == given:
        name = exact
    else:
        name = str(given).encode("utf-8", "surrogateescape")
    if not is_plain_name(name):
        raise Failure("bad_name", f"{shown(name)!r} can't be the name of a file")
    return name


def is_common_folder(path: bytes) -> bool:
    """Whether it holds all sorts of things, and so is never meant as the copy of another folder."""
    status = os.stat(path)
    if status.st_mode & S_ISVTX and status.st_mode & (S_IWGRP | S_IWOTH):
        return True
    for start in os.path.expanduser(b"~"), b".":
        try:
            spellings = os.path.abspath(start), os.path.realpath(start)
        except OSError:
            # The working directory is gone.
            continue
        for folder in spellings:
            below = b""
            while folder != below:
                if os.path.exists(folder) and os.path.samestat(status, os.stat(folder)):
                    return True
                folder, below = os.path.dirname(folder), folder
    return False


def choose_target(to: object, name: bytes, is_file: bool) -> bytes:
    """An absolute path. It is a link only if that leads nowhere."""
    path = path_of(to or ".")
    if not os.path.isabs(path):
        try:
            os.getcwdb()
        except FileNotFoundError:
            raise Failure("not_found", "the kernel's working directory is gone; give an absolute "
                                       "path, or call os.chdir in a cell") from None
    if os.path.basename(path) in (b"", b".", b"..") or os.path.isdir(path) and (
            is_file or is_common_folder(path)):
        path = os.path.join(path, name)
    parent, name = os.path.split(path)
    # After a link, `..` is not what it seems.
    parent = os.path.realpath(parent) if b".." in parent.split(b"/") else os.path.abspath(parent)
    path = os.path.join(parent, name)
    return os.path.realpath(path) if os.path.islink(path) and os.path.exists(path) else path


def attempt(step: Callable[[], None]) -> None:
    """Some file systems keep no modes or times, and the content is still worth having."""
    try:
        step()
    except (OSError, OverflowError, NotImplementedError):
        pass


def stamp(place: int | bytes, mode: int, mtime: int) -> None:
    attempt(lambda: os.chmod(place, mode))
    attempt(lambda: os.utime(place, ns=(mtime, mtime)))


class Unpacker:
    def __init__(self, staging: Staging, target: bytes) -> None:
        self.staging = staging
        self.target = target
        # By path in the archive: where each folder is staged, or None for one that exists.
        self.folders: dict[bytes, bytes | None] = {}
        # The new folders: where each will be, its mode and its time.
        self.stamps: list[tuple[bytes, int, int]] = []

    def destination(self, path: bytes) -> bytes:
        return os.path.join(self.target, path) if path else self.target

    def stage_root(self) -> bytes:
        """Missing parents are staged too, so that a failure leaves none of them."""
        first, names = self.target, []
        while not os.path.lexists(parent := os.path.dirname(first)):
            names.append(os.path.basename(first))
            first = parent
        if not os.path.isdir(parent):
            raise Failure("exists", f"{shown(parent)} exists, and is not a folder")
        place = self.staging.reserve(first)
        for name in reversed(names):
            os.mkdir(place)
            place += b"/" + name
        return place

    def place_for(self, entry: Entry) -> bytes | None:
        """Where to make it, or None for a folder to merge into."""
        parent, _, name = entry.path.rpartition(b"/")
        if entry.path:
            # A parent is a folder of this archive, never a link, so nothing leaves the target.
            if parent not in self.folders or not is_plain_name(name) or entry.path[:1] == b"/":
                raise damaged(f"the path {shown(entry.path)!r} is out of place")
            if staged := self.folders[parent]:
                return staged + b"/" + name
        destination = self.destination(entry.path)
        if entry.kind == b"folder" and os.path.isdir(destination) and not os.path.islink(
                destination):
            return None
        return self.staging.reserve(destination) if entry.path else self.stage_root()

    def add(self, entry: Entry) -> None:
        content = b"" if entry.kind == b"file" else entry.content()
        place = self.place_for(entry)
        if entry.kind == b"folder":
            self.folders[entry.path] = place
            if place:
                os.mkdir(place, 0o700)
                self.stamps.append((self.destination(entry.path), entry.mode, entry.mtime))
        elif entry.kind == b"file" and place:
            with FileIO(place, "x") as file:
                for chunk in entry.chunks():
                    write_all(file.fileno(), chunk)
                stamp(file.fileno(), entry.mode, entry.mtime)
        elif entry.kind == b"link" and place and entry.path and content and b"\0" not in content:
            os.symlink(content, link := place)
            attempt(lambda: os.utime(link, ns=(entry.mtime,) * 2, follow_symlinks=False))
        else:
            raise damaged(f"an entry of the kind {shown(entry.kind)!r} is out of place")

    def read_all(self, entry: Entry) -> None:
        """`entry` is the source itself."""
        source = entry.source
        while True:
            try:
                self.add(entry)
            except FileExistsError:
                raise Failure("exists", f"{shown(self.destination(entry.path))} comes twice; this "
                                        "file system may not tell its name from another") from None
            except OSError as error:
                raise failure_of(error, "write " + shown(self.destination(entry.path))) from None
            entry = Entry(source)
            if entry.kind == b"end":
                break
            if not entry.path:
                raise damaged("it has more than one source")
        entry.content()
        if source.read(1):
            raise damaged("it goes on after its end")

    def commit(self) -> None:
        try:
            self.staging.commit()
        except OSError as error:
            raise failure_of(error, "write " + shown(error.filename2 or self.target)) from None
        # These come last, because a folder that can't be written to can't be moved either.
        for folder in reversed(self.stamps):
            stamp(*folder)


def upload(channel: Channel, arguments: Json) -> None:
    first = Entry(channel.input)
    if first.kind != b"hfa1":
        raise damaged("it is not an archive")
    name = source_name(arguments.get("name"), first.content())
    root = Entry(channel.input)
    if root.path or root.kind not in (b"file", b"folder"):
        raise damaged("it does not begin with a file or a folder")
    target = choose_target(arguments.get("to"), name, root.kind == b"file")
    unpacker = Unpacker(Staging(channel, bool(arguments.get("overwrite"))), target)
    unpacker.read_all(root)
    unpacker.commit()
    channel.write(to_json({"path": target.decode("utf-8", "replace")}))
