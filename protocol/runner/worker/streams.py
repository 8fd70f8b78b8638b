"""The standard streams of cells: real files, unbuffered, and repaired between cells."""
from __future__ import annotations

import sys
from io import FileIO, TextIOWrapper
from os import close, dup2, fstat, pipe, read, set_blocking
from typing import Any

from ..common.descriptors import Descriptor, redirect_to_null, set_aside, write_all
from ..common.messages import pack
from ..common.sockets import send_descriptors
from .context import connect
from .signals import complain


def is_open(stream: Any) -> bool:
    try:
        return not stream.closed
    except ValueError:
        # Its buffer was detached.
        return False
    except Exception:
        return hasattr(stream, "write")


def leads_to_output(stream: Any) -> bool:
    """Whether a cell's replacement may stay: a wrapper does, a file or a StringIO does not."""
    try:
        return is_open(stream) and (type(stream).__module__ != "_io" or stream.fileno() in (1, 2))
    except Exception:
        return False


def replace_output(name: str, fd: int) -> None:
    """Makes `fd` a new pipe, which the supervisor reads as the stream `name`."""
    connection = connect()
    request = pack("output", name.encode())
    ends: tuple[int, ...] = ()
    try:
        if connection.reader == connection.writer:
            ends = pipe()
            send_descriptors(connection.writer, request, ends[0])
        else:
            write_all(connection.writer, request)
        read(connection.reader, 1)
        dup2(ends[1] if ends else connection.writer, fd)
    finally:
        connection.close()
        for end in ends:
            close(end)


class Output:
    def __init__(self, name: str, fd: int, writer: int) -> None:
        self.name = name
        self.fd = fd
        self.spare = Descriptor(set_aside(writer))
        dup2(writer, fd)
        self.pipe = Descriptor(fd)
        self.stream = self.open()
        setattr(sys, name, self.stream)

    def open(self) -> TextIOWrapper:
        # A buffer would reorder output, repeat it after a fork, and lose it in a crash.
        raw = FileIO(self.fd, "w", False)
        raw.name = f"<{self.name}>"
        fd, plain_write = self.fd, raw.write

        def write_whole(data: Any) -> int:
            """A signal can cut a write to a pipe short, and TextIOWrapper would not notice."""
            done = plain_write(data) or 0
            if done != len(data):
                data = bytes(data)
                set_blocking(fd, True)
                write_all(fd, data[done:])
            return len(data)

        setattr(raw, "write", write_whole)
        stream = TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)
        stream.mode = "w"  # type: ignore[misc]
        setattr(sys, f"__{self.name}__", stream)
        return stream

    def reconnect(self) -> None:
        """Restores whichever of the descriptor and its spare copy has been lost."""
        if self.spare.is_intact():
            dup2(self.spare.fd, self.fd)
        elif self.pipe.is_intact():
            self.spare = Descriptor(set_aside(self.fd))
        else:
            # With the number taken, no descriptor that is made on the way gets it.
            redirect_to_null(self.fd)
            try:
                replace_output(self.name, self.fd)
                self.pipe, self.spare = Descriptor(self.fd), Descriptor(set_aside(self.fd))
            except OSError:
                # A process that could not fork has no supervisor to ask.
                pass

    def restore(self) -> None:
        if not self.pipe.is_intact():
            self.reconnect()
        current = getattr(sys, self.name, None)
        if not is_open(self.stream):
            self.stream = self.open()
        if current is not self.stream and not leads_to_output(current):
            setattr(sys, self.name, self.stream)


class Streams:
    def __init__(self, stdout: int, stderr: int) -> None:
        redirect_to_null(0)
        self.outputs = Output("stdout", 1, stdout), Output("stderr", 2, stderr)

    def restore(self) -> None:
        try:
            for output in self.outputs:
                output.restore()
            # The builtin exit() closes stdin.
            if not is_open(getattr(sys, "stdin", None)):
                redirect_to_null(0)
                sys.stdin = open(0, encoding="utf-8", closefd=False)
            try:
                fstat(0)
            except OSError:
                redirect_to_null(0)
        except OSError as error:
            complain(error)

    def flush(self) -> None:
        for output in self.outputs:
            try:
                getattr(sys, output.name).flush()
            except Exception:
                pass
