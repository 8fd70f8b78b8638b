"""An operation's input and output in the worker, and the ways in which it can fail."""
from __future__ import annotations

import errno
import os
from io import BufferedReader, FileIO
from typing import TYPE_CHECKING, Callable

from ..common.buffers import widen_socket
from ..common.descriptors import READ_BYTES, write_all
from ..common.messages import pack
from .context import connect

if TYPE_CHECKING:
    from ..common.connection import Connection

CHUNK_BYTES = 256 * 1024
ERROR_CODES = {
    errno.ENOENT: "not_found", errno.ENOTDIR: "not_found", errno.EEXIST: "exists",
    errno.ENOTEMPTY: "exists", errno.EACCES: "permission_denied", errno.EPERM: "permission_denied",
    errno.EROFS: "permission_denied", errno.ENOSPC: "disk_full", errno.EDQUOT: "disk_full",
    errno.EFBIG: "too_large", errno.ENAMETOOLONG: "bad_name", errno.EILSEQ: "bad_name",
}


class Failure(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Abandoned(BaseException):
    """The operation is no longer wanted."""


def shown(path: bytes) -> str:
    """Control characters are spelled out, or the host would strip them and name another file."""
    return "".join(each if each.isprintable() else repr(each)[1:-1]
                   for each in path.decode("utf-8", "backslashreplace"))


def failure_of(error: OSError, task: str) -> Failure:
    return Failure(ERROR_CODES.get(error.errno or 0, "io_error"),
                   f"cannot {task} on the backend: {error.strerror or error}")


def path_of(text: object) -> bytes:
    """A path from the host, with `~` expanded."""
    try:
        if isinstance(text, str) and text and "\0" not in text:
            return os.path.expanduser(text.encode("utf-8", "surrogateescape"))
    except UnicodeError:
        pass
    raise Failure("bad_name", f"{text!r} is not a path")


class Channel:
    """Each stream has a connection of its own, which carries nothing but its bytes."""

    input: BufferedReader

    def __init__(self, index: int, send: Callable[[bytes], None]) -> None:
        self.index = index
        self.send = send
        self.connections: dict[str, Connection] = {}
        self.pending = bytearray()
        self.written = 0
        # Set by a kind that has begun its change, and so has to go on to the end.
        self.committed = False
        # These run when the operation ends, whichever way.
        self.cleanups: list[Callable[[], None]] = []

    def report(self, *message: object) -> None:
        self.send(pack("operation", self.index, *message))

    def open(self, stream: str) -> int:
        """Returns the descriptor to read from."""
        connection = self.connections[stream] = connect()
        widen_socket(connection.writer)
        write_all(connection.writer, pack("operation", self.index, stream))
        if not os.read(connection.reader, 1):
            raise Abandoned
        return connection.reader

    def open_input(self) -> None:
        self.input = BufferedReader(FileIO(self.open("input"), "r", False), READ_BYTES)

    def write(self, data: bytes) -> None:
        self.written += len(data)
        if len(data) >= READ_BYTES:
            self.flush()
            write_all(self.connections["output"].writer, data)
        else:
            self.pending += data
            if len(self.pending) >= READ_BYTES:
                self.flush()

    def flush(self) -> None:
        if self.pending:
            data, self.pending = self.pending, bytearray()
            write_all(self.connections["output"].writer, data)

    def close(self) -> None:
        """Waits for the supervisor to hang up. After that it sends no signal for this operation."""
        try:
            if "output" in self.connections:
                os.read(self.connections["output"].reader, 1)
        except OSError:
            pass
        finally:
            for connection in self.connections.values():
                connection.close()
