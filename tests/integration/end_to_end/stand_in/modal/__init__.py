"""A stand-in for Modal's SDK that runs commands on this machine, within the real one's limits.

A sandbox is a directory under $MODAL_STAND_IN. These files in it steer what happens:

    exit_code   The sandbox has finished with this code, and its worker takes no connection.
    ending      It finishes with this code just after the lookup, and the service refuses `exec`.
    failure     Every call raises the exception of this name.
    down        The `service` or the sandbox's `worker` takes no connection, or the service's
                `first` address does not. Like client 1.5.4, it tries again in silence for minutes.

It notes a `failure` that it has raised in `failed`, and meeting a part that is down in `refused`.
"""

import asyncio
import contextlib
import os
import socket
import subprocess
import time
from pathlib import Path

from . import exception

ARGV_CHARACTERS = 65_536
BUFFER_BYTES = 16 << 20
RETRY_SECONDS = {"service": 63, "worker": 310}


def is_down(home, part):
    try:
        return (home / "down").read_text() == part
    except FileNotFoundError:
        return False


def fail_to_connect(seconds):
    """Tries, for so long, a port that is bound and does not listen: no other program has it."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        deadline = time.monotonic() + seconds
        while True:
            with contextlib.suppress(ConnectionRefusedError):
                asyncio.run(asyncio.open_connection(*closed.getsockname()))
            if time.monotonic() >= deadline:
                return
            time.sleep(0.1)


def connect(home, part):
    if is_down(home, part) or (part == "worker" and (home / "exit_code").exists()):
        (home / "refused").touch()
        fail_to_connect(RETRY_SECONDS[part])
        raise exception.ConnectionError("said the stand-in")


def call_service(home):
    try:
        name = (home / "failure").read_text()
    except FileNotFoundError:
        return
    with open(home / "failed", "a") as log:
        log.write(name + "\n")
    raise getattr(exception, name)("said the stand-in")


class StreamWriter:
    """Nothing leaves, not even the end, until `drain`."""

    def __init__(self, home, pipe):
        self._home, self._pipe, self._buffer, self._ended = home, pipe, bytearray(), False

    def write(self, data):
        if self._ended:
            raise ValueError("stdin is closed")
        if len(self._buffer) + len(data) > BUFFER_BYTES:
            raise BufferError("the buffer is full: call drain")
        self._buffer += data

    def write_eof(self):
        self._ended = True

    def drain(self):
        call_service(self._home)
        try:
            while self._buffer:
                del self._buffer[:self._pipe.write(self._buffer)]
        except BrokenPipeError:
            raise exception.ConflictError("the command has exited") from None
        if self._ended:
            self._pipe.close()


class ContainerProcess:
    def __init__(self, home, argv, text):
        # In a session of its own, because an exec can't be signalled.
        self._process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                         stderr=subprocess.PIPE, bufsize=0, start_new_session=True)
        self._home, self._text = home, text
        self.stdin = StreamWriter(home, self._process.stdin)
        self.stdout = self._chunks(self._process.stdout)
        self.stderr = self._chunks(self._process.stderr)

    def _chunks(self, pipe):
        while chunk := pipe.read(8192):
            call_service(self._home)
            yield chunk.decode() if self._text else chunk

    def wait(self):
        code = self._process.wait()
        call_service(self._home)
        return code if code >= 0 else 128 - code


class Sandbox:
    def __init__(self, home):
        self._home = home
        self.poll()

    @staticmethod
    def from_id(sandbox_id):
        home = Path(os.environ["MODAL_STAND_IN"], sandbox_id)
        if not home.is_dir():
            raise exception.NotFoundError(f"no sandbox {sandbox_id}")
        if is_down(home, "first"):
            fail_to_connect(0)
        connect(home, "service")
        return Sandbox(home)

    def poll(self):
        call_service(self._home)
        ending = self._home / "exit_code"
        self.returncode = int(ending.read_text()) if ending.exists() else None
        return self.returncode

    def exec(self, *argv, text=True):
        if sum(map(len, argv)) > ARGV_CHARACTERS:
            raise exception.InvalidError("the command is too long")
        call_service(self._home)
        if (self._home / "ending").exists():
            (self._home / "ending").rename(self._home / "exit_code")
            raise exception.ConflictError("finished")
        connect(self._home, "worker")
        return ContainerProcess(self._home, argv, text)
