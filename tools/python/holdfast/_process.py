"""One `holdfast serve` process, and lines to and from it."""
from __future__ import annotations

import collections
import contextlib
import decimal
import io
import json
import logging
import os
import queue
import shutil
import subprocess
import sys
import uuid
from typing import Any, Callable

from ._bundled import bundled_program
from ._errors import ProgramNotFoundError
from ._forms import to_json, with_plain_keys
from ._jobs import start_thread

log = logging.getLogger("holdfast")
# Only a server that is stuck takes this long to leave.
LEAVING_SECONDS = 30
UNSENDABLE = (TypeError, ValueError, RecursionError)


def find_program(given: str | os.PathLike[str] | None) -> str:
    named = os.fspath(given) if given else os.environ.get("HOLDFAST_PROGRAM")
    wanted = os.path.expanduser(named or "holdfast")
    if found := bundled_program(wanted) or shutil.which(wanted):
        return os.path.abspath(found)
    if named:
        source = "the `program` argument" if given else "HOLDFAST_PROGRAM"
        raise ProgramNotFoundError(f"{source} names {named!r}, which is not an executable file")
    raise ProgramNotFoundError(
        "the `holdfast` program is not on PATH, and was not installed with this client: install "
        "Holdfast's wheel, or give the program's path in HOLDFAST_PROGRAM or as Host(program=...)")


def dumps(value: Any, default: Callable[[Any], Any]) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=default)


def dumps_long_integers(value: Any, default: Callable[[Any], Any]) -> str:
    """Python's limit on digits is the whole program's, so it is not ours to lift.

    A long integer passes through `json` as a marked string, which then loses its quotes.
    """
    mark = uuid.uuid4().hex

    def marked(each: Any) -> Any:
        if isinstance(each, dict):
            return {key: marked(item) for key, item in each.items()}
        if isinstance(each, (list, tuple)):
            return [marked(item) for item in each]
        if isinstance(each, int) and each.bit_length() > 64:
            return f"{mark}{decimal.Decimal(each)}{mark}"
        return each

    text = dumps(marked(value), lambda each: marked(default(each)))
    return text.replace('"' + mark, "").replace(mark + '"', "")


def dumps_any_integers(value: Any, default: Callable[[Any], Any]) -> str:
    try:
        return dumps(value, default)
    except ValueError as error:
        if "int_max_str_digits" not in str(error):
            raise
    return dumps_long_integers(value, default)


def encode(message: dict[str, Any], default: Callable[[Any], Any] = to_json) -> bytes:
    message = {"jsonrpc": "2.0", **message}
    try:
        text = dumps_any_integers(message, default)
    except TypeError:
        text = dumps_any_integers(with_plain_keys(message),
                                  lambda each: with_plain_keys(default(each)))
    # A lone surrogate becomes its JSON escape.
    return text.encode(errors="backslashreplace") + b"\n"


def decode(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        # `int` refuses a text of more than 4,300 digits, but takes such a `Decimal`.
        return json.loads(line, parse_int=lambda digits: int(decimal.Decimal(digits)))


def can_send(value: Any) -> bool:
    try:
        encode({"value": value})
    except UNSENDABLE:
        return False
    return True


def server_environment() -> dict[str, str]:
    return {"HOLDFAST_MODAL_PYTHON": sys.executable, **os.environ}


class ServerProcess:
    """Threads of its own do the I/O, so no caller blocks on a pipe or leaves half a line in one."""

    def __init__(self, argv: list[str]) -> None:
        try:
            # In its own session, because Ctrl-C at the terminal is for the caller to handle.
            self._process: Any = subprocess.Popen(
                argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                bufsize=0, start_new_session=True, env=server_environment())
        except OSError as error:
            raise ProgramNotFoundError(f"can't start {argv[0]}: {error}") from error
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._last_words: collections.deque[str] = collections.deque(maxlen=5)

    def listen(self, on_message: Callable[[Any], None],
               on_end: Callable[[str, int], None]) -> None:
        start_thread(self._write)
        self._logger = start_thread(self._log)
        self._reader = start_thread(lambda: on_end(self._read(on_message), self._process.wait()))

    def send(self, line: bytes) -> None:
        self._lines.put(line)

    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def stop(self) -> None:
        self._lines.put(None)
        self._reader.join(LEAVING_SECONDS)
        self._process.kill()
        self._reader.join()

    def disown(self) -> None:
        """In a forked child, whose copy of stdin would keep the parent's server alive."""
        for pipe in (self._process.stdin, self._process.stdout, self._process.stderr):
            pipe.close()

    def _write(self) -> None:
        with contextlib.suppress(BrokenPipeError), self._process.stdin as pipe:
            while line := self._lines.get():
                rest = memoryview(line)
                while rest:
                    rest = rest[pipe.write(rest):]

    def _log(self) -> None:
        with io.BufferedReader(self._process.stderr) as pipe:
            for line in pipe:
                self._last_words.append(line.decode(errors="replace").rstrip())
                log.warning("%s", self._last_words[-1])

    def _read(self, on_message: Callable[[Any], None]) -> str:
        """Returns why the server ended."""
        problem = ""
        with io.BufferedReader(self._process.stdout, 1 << 16) as pipe:
            try:
                for line in pipe:
                    if line.endswith(b"\n"):
                        on_message(decode(line))
            except Exception as error:
                problem = f"sent what this client can't read ({error!r})"
                self._process.kill()
        self._lines.put(None)
        code = self._process.wait()
        self._logger.join(1)
        ending = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        return "; ".join([f"`holdfast serve` {problem or ending}", *self._last_words.copy()])
