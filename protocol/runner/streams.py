"""The standard streams of cells: real files, unbuffered, and mended between cells."""
from __future__ import annotations

import sys
from io import FileIO, TextIOWrapper
from os import dup2, set_blocking
from typing import Any

from .channel import Descriptor, write_all
from .launch import redirect_to_null, set_aside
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


class Output:
    def __init__(self, name: str, fd: int, pipe: int) -> None:
        self.name = name
        self.fd = fd
        self.spare = Descriptor(set_aside(pipe))
        dup2(pipe, fd)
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
        """Makes good whichever of the descriptor and its spare copy has been lost."""
        if self.spare.is_intact():
            dup2(self.spare.fd, self.fd)
        elif self.pipe.is_intact():
            self.spare = Descriptor(set_aside(self.fd))
        else:
            redirect_to_null(self.fd)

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
        except OSError as error:
            complain(error)

    def flush(self) -> None:
        for output in self.outputs:
            try:
                getattr(sys, output.name).flush()
            except Exception:
                pass
