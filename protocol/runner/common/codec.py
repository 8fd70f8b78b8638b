"""Frames and JSON."""
from __future__ import annotations

from _json import encode_basestring, make_encoder, make_scanner  # type: ignore[attr-defined]
from binascii import a2b_base64, b2a_base64, crc32
from typing import TYPE_CHECKING, Any, Dict, Tuple

if TYPE_CHECKING:
    Json = Dict[str, Any]
    # Verb, cell, index, offset, total, payload.
    Frame = Tuple[bytes, int, int, int, int, bytes]

PAYLOAD_BYTES = 48 * 1024
LINE_BYTES = 65 * 1024
# One reply of the `files` wire, less room for `hf1-reached` and the closing frame.
REPLY_BYTES = 254 * 1024
# As far as replies shrink for a transport that cuts long output.
SMALLEST_REPLY_BYTES = 5 * 1024
# A call, a display, or all displays of a cell.
DOCUMENT_BYTES = 16 << 20


class Damaged(ValueError):
    """A frame that can't be trusted."""


class ScannerSettings:
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


scan = make_scanner(ScannerSettings)  # type: ignore[arg-type]


def from_json(data: bytes) -> Any:
    try:
        return scan(data.decode("utf-8", "replace").lstrip(), 0)[0]
    except (StopIteration, RecursionError, SystemError):
        # SystemError: some versions can't report bad syntax unless `json` is loaded.
        raise ValueError("not valid JSON") from None


def reject(value: object) -> None:
    raise TypeError(f"a value of type {type(value).__name__} is not JSON")


def to_json(value: object, errors: str = "replace") -> bytes:
    encode = make_encoder({}, reject, encode_basestring, None, ":", ",", False, False, False)
    return "".join(encode(value, 0)).encode("utf-8", errors)


def frame(verb: bytes, cell: int = 0, index: int = 0, offset: int = 0, total: int = 0,
          payload: bytes | bytearray = b"") -> bytes:
    body = b"%b %d %d %d %d %b" % (verb, cell, index, offset, total,
                                   b2a_base64(payload, newline=False))
    return b"~hf1 %08x %b\n" % (crc32(body), body)


def document(verb: bytes, value: Json) -> bytes:
    """The frames of a JSON document that is not an event."""
    data = to_json(value)
    return b"".join([frame(verb, 0, 0, at, len(data), data[at:at + PAYLOAD_BYTES])
                     for at in range(0, len(data), PAYLOAD_BYTES)])


def parse(line: bytes) -> Frame | None:
    """The frame on a line, or None for noise."""
    at = line.rfind(b"~hf1 ")
    if at < 0:
        return None
    body = line[at + 14:].rstrip(b"\r")
    try:
        if line[at + 5:at + 14] == b"%08x " % crc32(body) and b"-" not in body:
            verb, cell, index, offset, total, payload = body.split(b" ")
            return verb, int(cell), int(index), int(offset), int(total), a2b_base64(payload)
    except ValueError:
        pass
    raise Damaged("a damaged frame")


def assemble(pieces: bytearray, offset: int, total: int, payload: bytes) -> bytes | None:
    """Adds a piece unless it repeats or leaves a hole. Returns the document once it is whole."""
    # JSON escapes can make a text six times as long.
    if offset != len(pieces) or not offset + len(payload) <= total <= 8 * DOCUMENT_BYTES:
        return None
    if len(payload) == total:
        return payload
    pieces += payload
    return bytes(pieces) if len(pieces) == total else None
