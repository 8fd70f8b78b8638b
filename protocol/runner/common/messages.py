"""Messages between the processes of one kernel: tuples of plain values, led by a verb."""
from __future__ import annotations

from marshal import dumps, loads
from os import read
from typing import TYPE_CHECKING, Any, Tuple

from .descriptors import READ_BYTES

if TYPE_CHECKING:
    Message = Tuple[Any, ...]

# Starts each message. A cell can write to any descriptor, and what it wrote is skipped.
MARK = b"\xfehf1"
# Tells a kernel's descendants where its supervisor listens.
ADDRESS_VARIABLE = "HOLDFAST_KERNEL"
# A subprocess learns which cell started it from the cell's count modulo this. The C library never
# frees the value of an environment variable, so the values have to repeat.
TURNS = 4096
# How long a worker that is told to end may take, before it is killed.
ENDING_SECONDS = 3.0


def pack(*message: Any) -> bytes:
    # A fixed format, since another version of Python may be at the other end.
    data = dumps(message, 4)
    return MARK + len(data).to_bytes(4, "big") + data


def unpack(buffer: bytearray) -> Message | None:
    """Removes the first message from `buffer`, if it is whole."""
    if not buffer.startswith(MARK):
        start = buffer.find(MARK)
        del buffer[:start if start > 0 else 1 - len(MARK)]
    end = 8 + int.from_bytes(buffer[4:8], "big")
    if len(buffer) < end:
        return None
    data = buffer[8:end]
    del buffer[:end]
    message: Message = loads(data)
    return message


def receive(fd: int, buffer: bytearray) -> Message:
    """Waits for the next message."""
    while True:
        message = unpack(buffer) if buffer else None
        if message is not None:
            return message
        data = read(fd, READ_BYTES)
        if not data:
            raise EOFError("the supervisor is gone")
        buffer += data
