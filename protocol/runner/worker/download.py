"""Writes a file or a folder as an archive."""
from __future__ import annotations

import os
from binascii import crc32
from io import FileIO
from stat import S_IFMT, S_ISDIR, S_ISLNK, S_ISREG
from typing import TYPE_CHECKING, Any, Iterator

from .archive import write_entry
from .channel import CHUNK_BYTES, Failure, failure_of, path_of, shown

if TYPE_CHECKING:
    from ..common.codec import Json
    from .channel import Channel

SPECIAL_KINDS = {0o010000: "a FIFO", 0o020000: "a device", 0o060000: "a device",
                 0o140000: "a socket"}
# Files in /proc and /sys do not tell their size, so a small file is read before its header is
# written. This bounds one that has no end.
UNTOLD_BYTES = 64 << 20


def version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


class Source:
    def __init__(self, root: bytes) -> None:
        self.root = root
        # The entry that is being worked on, for errors.
        self.at = b""

    def place(self) -> str:
        return shown(os.path.join(self.root, self.at) if self.at else self.root)

    def changed(self) -> Failure:
        return Failure("source_changed", f"{self.place()} changed while it was being read")

    def walk(self) -> Iterator[tuple[bytes, bytes, os.stat_result]]:
        """Each entry's path in the archive, its path here, and its status."""
        paths = [b""]
        while paths:
            path = self.at = paths.pop()
            full = path and self.root + b"/" + path or self.root
            status = os.lstat(full) if path else os.stat(full)
            if kind := SPECIAL_KINDS.get(S_IFMT(status.st_mode)):
                raise Failure("io_error", f"{self.place()} is {kind}; only files, folders and "
                                          "links can be copied")
            yield path, full, status
            if S_ISDIR(status.st_mode):
                start = path and path + b"/"
                paths += [start + name for name in sorted(os.listdir(full), reverse=True)]
        self.at = b""

    def survey(self) -> tuple[int, int, int]:
        """The number of files, their bytes, and a checksum that changes when the tree does."""
        files = size = checksum = 0
        for path, _, status in self.walk():
            checksum = crc32(path + b"\0", checksum)
            if not S_ISDIR(status.st_mode):
                files += 1
                size += status.st_size * S_ISREG(status.st_mode)
                checksum = crc32(b"%d %d" % version(status), checksum)
        return files, size, checksum

    def read_chunks(self, file: FileIO, status: os.stat_result) -> Iterator[bytes]:
        left = status.st_size
        buffer: Any = memoryview(bytearray(CHUNK_BYTES))
        while left:
            count = file.readinto(buffer[:left])
            # Checking as it goes spares the link the rest of a large file.
            if not count or version(os.fstat(file.fileno())) != version(status):
                raise self.changed()
            left -= count
            yield buffer[:count]

    def read_whole(self, file: FileIO, status: os.stat_result) -> bytearray:
        data = bytearray()
        while chunk := os.read(file.fileno(), max(status.st_size, 4096)):
            data += chunk
            if len(data) > UNTOLD_BYTES:
                raise self.changed()
        if version(os.fstat(file.fileno())) != version(status):
            raise self.changed()
        return data

    def write_file(self, channel: Channel, path: bytes, full: bytes) -> None:
        # What was a file a moment ago may be a link or a FIFO now.
        careful = os.O_NOFOLLOW * bool(path) | os.O_NONBLOCK | os.O_NOCTTY
        with FileIO(full, "r", opener=lambda _, flags: os.open(full, flags | careful)) as file:
            status = os.fstat(file.fileno())
            if not S_ISREG(status.st_mode):
                raise self.changed()
            content: Any = self.read_chunks(file, status)
            size = status.st_size
            if size < CHUNK_BYTES:
                content = [self.read_whole(file, status)]
                size = len(content[0])
            write_entry(channel, b"file", status.st_mode, status.st_mtime_ns, path, size, content)

    def write_entries(self, channel: Channel) -> None:
        for path, full, status in self.walk():
            if S_ISREG(status.st_mode):
                self.write_file(channel, path, full)
            else:
                is_link = S_ISLNK(status.st_mode)
                content = os.readlink(full) if is_link else b""
                write_entry(channel, b"link" if is_link else b"folder", status.st_mode,
                            status.st_mtime_ns, path, len(content), [content])

    def own_name(self) -> bytes:
        name = os.path.basename(self.root.rstrip(b"/"))
        if name in (b"", b".", b".."):
            name = os.path.basename(os.path.realpath(self.root))
        return name or b"root"


def download(channel: Channel, arguments: Json) -> None:
    source = Source(path_of(arguments.get("from")))
    before = None
    try:
        before = source.survey()
        totals = b"%d %d %b" % (*before[:2], source.own_name())
        write_entry(channel, b"hfa1", 0, 0, b"", len(totals), [totals])
        source.write_entries(channel)
        if source.survey() != before:
            raise source.changed()
    except OSError as error:
        vanished = isinstance(error, (FileNotFoundError, NotADirectoryError, IsADirectoryError))
        if vanished and (before or source.at):
            raise source.changed() from None
        raise failure_of(error, "read " + source.place()) from None
    write_entry(channel, b"end", 0, 0, b"", 0, ())
