"""How frames cross between a command and a supervisor on the `files` wire.

The sender puts their data in `cells/` or `rpc/`, and tells the receiver only where to read it.
"""
from __future__ import annotations

from binascii import crc32
from typing import TYPE_CHECKING, Tuple, Union

from .codec import frame
from .files import read_at, write_at

if TYPE_CHECKING:
    from .codec import Frame
    # A file, an offset, a size, the data's CRC, and the other fields of the frame whose payload
    # that is. Without those fields, the range is whole lines of a cell's log.
    Reference = Tuple[str, int, int, int, Union[Tuple[bytes, int, int, int, int], None]]
    # Frames as they are, or where to find them.
    Part = Union[bytes, Reference]

REQUEST = "/cells/cell_req_%06d.json"
RESULT = "/cells/cell_res_%06d.json"
CALL = "/rpc/req_%06d"
REPLY = "/rpc/res_%06d"


def store(directory: str, name: str, piece: Frame) -> Part:
    """Writes one piece of a document into its file. If that fails, the frame itself is sent."""
    offset, total, payload = piece[3:]
    if write_at(directory + name, offset, payload, offset + len(payload) == total):
        return name, offset, len(payload), crc32(payload), piece[:5]
    return frame(*piece)


def load(directory: str, parts: list[Part]) -> bytes | None:
    """The frames, or None if a file has changed since it was written."""
    frames = []
    for part in parts:
        if not isinstance(part, bytes):
            name, offset, size, checksum, fields = part
            data = read_at(directory + name, offset, size)
            if not fields:
                # Each line of a log is a frame as a JSON string, and a comma.
                data = data.translate(None, b'",')
            if crc32(data) != checksum:
                return None
            part = frame(*fields, data) if fields else data
        frames.append(part)
    return b"".join(frames)
