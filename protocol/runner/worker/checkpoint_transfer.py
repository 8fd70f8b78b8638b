"""The operations `save` and `load`, which move the variables as a saved file."""
from __future__ import annotations

import os
from _signal import SIGKILL  # type: ignore[import]
from errno import EIO
from select import POLLIN, poll
from typing import TYPE_CHECKING, Any, Iterator

from ..common.codec import to_json
from ..common.descriptors import READ_BYTES, write_all
from ..common.messages import pack, unpack
from ..common.processes import send
from . import signals
from .channel import Failure, failure_of
from .checkpoint_file import Spool, framed, middle_lines, receive
from .checkpoint_folder import phrase
from .checkpoint_fork import take_snapshot
from .checkpoint_loading import BLANK_SECONDS, Clock, Part, Source, seconds_in
from .checkpoint_store import CHUNK_BYTES, as_bytes

if TYPE_CHECKING:
    from ..common.codec import Json
    from .channel import Channel
    from .checkpoint_attempts import Progress


class SpoolWriter:
    def __init__(self, sink: FileSink) -> None:
        self.sink = sink
        self.ranges: list[range] = []

    def write(self, data: Any) -> int:
        view, spool = as_bytes(data), self.sink.spool
        self.sink.progress.beat()
        self.ranges.append(range(spool.size, spool.size + len(view)))
        spool.add(view)
        return len(view)

    def close(self) -> str:
        return self.sink.add(self.ranges)


class FileSink:
    """Holds the parts until the header is known. Large buffers stay where they are."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.working_on = progress.working_on
        self.spool = Spool()
        self.parts: list[list[Any]] = []

    def add(self, pieces: list[Any]) -> str:
        self.parts.append(pieces)
        return str(len(self.parts) - 1)

    def open(self) -> SpoolWriter:
        return SpoolWriter(self)

    def put(self, data: memoryview) -> str:
        return self.add([as_bytes(data)])

    def send(self, description: Json, pipe: int) -> None:
        lines, keys = middle_lines(description, lambda key: sum(map(len, self.parts[int(key)])))
        write_all(pipe, lines)
        for piece in (piece for key in keys for piece in self.parts[int(key)]):
            if isinstance(piece, range):
                self.spool.file.seek(piece.start)
                for at in piece[::CHUNK_BYTES]:
                    write_all(pipe, self.spool.file.read(min(CHUNK_BYTES, piece.stop - at)))
            else:
                write_all(pipe, piece)


def write_from_snapshot(seconds: float, data: int, outcome: int) -> None:
    def check() -> None:
        if not send(signals.worker, 0):
            raise EOFError

    try:
        from .checkpoint_attempts import Attempts
        from .checkpoint_memory import UNLIMITED
        attempts = Attempts(seconds, seconds, check)
        from .snapshot import save_namespace

        def write(progress: Progress, leave_out: dict[str, str]) -> None:
            sink = FileSink(progress)
            description = save_namespace(sink, UNLIMITED, leave_out)
            progress.only_writing()
            sink.send(description, data)

        attempts.run(write)
        write_all(outcome, pack(0, ""))
    except Exception as error:
        write_all(outcome, pack(getattr(error, "errno", 0) or EIO, phrase(error)))
    finally:
        # This also ends whatever a `__reduce__` has started.
        send(0, SIGKILL)


def relay(data: int, outcome: int) -> Iterator[bytes]:
    """Until the header is ready, blanks before it show that the work goes on."""
    poller = poll()
    poller.register(data, POLLIN)
    while not poller.poll(BLANK_SECONDS * 1000):
        yield b" "
    while piece := os.read(data, CHUNK_BYTES):
        yield piece
    errno, reason = unpack(bytearray(os.read(outcome, READ_BYTES))) or (EIO, "the copy was killed")
    if errno:
        raise failure_of(OSError(errno, reason), "save the variables")


def save(channel: Channel, arguments: Json) -> None:
    seconds = seconds_in(arguments)
    (data, data_end), (outcome, outcome_end) = os.pipe(), os.pipe()
    copies: list[int] = []

    def clean_up() -> None:
        poller = poll()
        poller.register(outcome, 0)
        # While its pipe is open the copy lives, so the pid is still its own.
        if copies and not poller.poll(0):
            send(-copies[0], SIGKILL)
        os.close(data)
        os.close(outcome)

    channel.cleanups.append(clean_up)
    try:
        copies.append(take_snapshot(
            lambda: lambda: write_from_snapshot(seconds, data_end, outcome_end),
            [data_end, outcome_end]))
    finally:
        os.close(data_end)
        os.close(outcome_end)
    for piece in framed(relay(data, outcome)):
        channel.write(piece)
        channel.flush()


def load(channel: Channel, arguments: Json) -> None:
    spool = Spool()
    channel.cleanups.append(spool.close)
    description, places = receive(channel.input, spool)
    with Clock(channel, seconds_in(arguments)) as clock:
        source = Source(clock, lambda key: Part(clock, spool.file, *places[key]))
        try:
            answer = source.load(description, {})
        except Exception as error:
            raise Failure("bad_data", f"the saved file can't be loaded: {phrase(error)}") from None
        channel.committed = True
    channel.write(to_json(answer))
