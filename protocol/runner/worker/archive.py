"""The format in which files travel (docs/operations.md)."""
from __future__ import annotations

from binascii import crc32
from typing import TYPE_CHECKING, Any, Iterable, Iterator

from .channel import CHUNK_BYTES, Failure, shown

if TYPE_CHECKING:
    from io import BufferedReader

    from .channel import Channel

HEADER_BYTES = 128
# Longer than any path, or content of a link, that a system takes.
NAME_BYTES = 64 * 1024
PERMISSIONS = 0o777


def write_entry(channel: Channel, kind: bytes, mode: int, mtime: int, path: bytes, size: int,
                content: Iterable[bytes]) -> None:
    start = b"%b %d %d %d %d\n%b" % (kind, mode & PERMISSIONS, mtime, len(path), size, path)
    channel.write(start)
    checksum = crc32(start)
    for chunk in content:
        checksum = crc32(chunk, checksum)
        channel.write(chunk)
    channel.write(b"%08x" % checksum)


def damaged(reason: str) -> Failure:
    return Failure("bad_data", "the data did not arrive intact: " + reason)


class Entry:
    """The next entry of an archive. Its content has to be read before the one after it."""

    def __init__(self, source: BufferedReader) -> None:
        self.source = source
        header = source.readline(HEADER_BYTES)
        try:
            self.kind, *numbers = header.split(b" ")
            mode, self.mtime, path_size, self.size = map(int, numbers)
        except ValueError:
            raise damaged("a header is malformed" if header else "it ends too soon") from None
        if (not header.endswith(b"\n") or min(mode, path_size, self.size) < 0
                or path_size > NAME_BYTES or self.kind != b"file" and self.size > NAME_BYTES):
            raise damaged("a header is malformed")
        self.mode = mode & PERMISSIONS
        self.path = source.read(path_size)
        self.checksum = crc32(header + self.path)

    def chunks(self) -> Iterator[bytes]:
        """Each is valid until the next. The checksum is checked after the last."""
        left = self.size
        buffer: Any = memoryview(bytearray(min(left, CHUNK_BYTES)))
        while left:
            chunk = buffer[:self.source.readinto(buffer[:left])]
            if not chunk:
                raise damaged("it ends too soon")
            self.checksum = crc32(chunk, self.checksum)
            left -= len(chunk)
            yield chunk
        if self.source.read(8).lower() != b"%08x" % self.checksum:
            raise damaged("a checksum is wrong" + (self.path and f", at {shown(self.path)}" or ""))

    def content(self) -> bytes:
        return b"".join(map(bytes, self.chunks()))
