"""The saved file (docs/checkpoint-wire.md). Its BYTES are a line of JSON and the parts it lists."""
from __future__ import annotations

import os
from binascii import crc32
from io import BytesIO
from typing import TYPE_CHECKING, Any, BinaryIO, Callable, Iterable, Iterator

from ..common.codec import DOCUMENT_BYTES, from_json, to_json
from . import context
from .channel import Failure
from .checkpoint_folder import create
from .checkpoint_store import CHUNK_BYTES

if TYPE_CHECKING:
    from ..common.codec import Json

FIRST_LINE = b"holdfast-variables 1\n"
LAST_LINE = b"end %020d %08x\n"
LAST_BYTES = len(LAST_LINE % (0, 0))
MOST_LOST = 1000
TEXT_CHARACTERS = 1000
MEMORY_BYTES = 16 << 20


def summary(outcome: Json) -> Json:
    return {"names": outcome["names"], "lost": [
        {key: entry[key][:TEXT_CHARACTERS] for key in ("name", "reason")}
        for entry in outcome["lost"][:MOST_LOST]]}


def middle_lines(description: Json, size_of: Callable[[str], int]) -> tuple[bytes, list[str]]:
    """What stands between the first line and the parts, and the order of those."""
    keys = list(dict.fromkeys(description["keys"]))
    index = {"description": description, "parts": [[key, size_of(key)] for key in keys]}
    return b"%b\n%b\n" % (to_json(summary(description)), to_json(index)), keys


def framed(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Adds the first line and the last."""
    length, checksum = len(FIRST_LINE), crc32(FIRST_LINE)
    yield FIRST_LINE
    for piece in pieces:
        length, checksum = length + len(piece), crc32(piece, checksum)
        yield piece
    yield LAST_LINE % (length, checksum)


class Spool:
    """Bytes in memory, or in a file without a name once they are many."""

    def __init__(self) -> None:
        self.file: BinaryIO = BytesIO()
        self.size = 0

    def add(self, data: Any) -> None:
        self.size += len(data)
        if self.size > MEMORY_BYTES and isinstance(self.file, BytesIO):
            path = f"{context.directory or '/tmp'}/spool-{os.urandom(8).hex()}"
            earlier, self.file = self.file.getvalue(), open(create(path), "r+b")
            os.unlink(path)
            self.file.write(earlier)
        self.file.write(data)

    def close(self) -> None:
        try:
            self.file.close()
        except OSError:
            # The disk is full, and the bytes are not wanted.
            pass


def damaged(why: str) -> Failure:
    return Failure("bad_data", "the saved file is damaged: " + why)


def receive(stream: BinaryIO, spool: Spool) -> tuple[Json, dict[str, tuple[int, int]]]:
    """Checks a whole file. Returns its description, and each part's offset and size in `spool`."""
    first = stream.readline(len(FIRST_LINE) + 10)
    if first != FIRST_LINE:
        kind, _, version = first.strip().partition(b" ")
        if kind == FIRST_LINE.split()[0] and version.isdigit():
            raise Failure("bad_data", f"the saved file has format {int(version)}, and this "
                          "version of Holdfast reads format 1")
        raise Failure("bad_data", "this is not a file of saved variables")
    checksum, last = crc32(first), b""
    while data := stream.read(CHUNK_BYTES):
        data = last + data
        body, last = memoryview(data)[:-LAST_BYTES], data[-LAST_BYTES:]
        checksum = crc32(body, checksum)
        spool.add(body)
    if last != LAST_LINE % (len(first) + spool.size, checksum):
        raise damaged("its length or its checksum is wrong")
    spool.file.seek(0)
    try:
        spool.file.readline(DOCUMENT_BYTES + 1)
        index = from_json(spool.file.readline())
        places, at = {}, spool.file.tell()
        for key, size in index["parts"]:
            places[key] = at, size
            at += size
        if at == spool.size:
            return index["description"], places
    except (ValueError, TypeError, LookupError):
        pass
    raise damaged("its list of parts is wrong")
