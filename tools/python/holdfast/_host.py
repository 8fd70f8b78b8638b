"""The server's settings and life, and the two ways to wait for its answer."""
from __future__ import annotations

import asyncio
import atexit
import contextlib
import inspect
import os
import queue
import weakref
from datetime import timedelta
from typing import Any, Callable, Mapping, Sequence

from ._connection import Call, Connection, Memory, Output
from ._errors import HoldfastError
from ._process import find_program
from ._unnamed import UnnamedSessions

OnOutput = Callable[[str, str], Any]
FLAGS_OF_CLOSE = ("--config=", "--state-dir=", "--connect-timeout=")


def plain_time(value: Any) -> Any:
    """A `timedelta` as the seconds that the program takes, and any other value as it is."""
    return value.total_seconds() if isinstance(value, timedelta) else value


def flag_values(name: str, given: Any) -> list[Any]:
    if isinstance(given, bool):
        return [str(given).lower()]
    if not isinstance(given, Mapping):
        return list(given) if isinstance(given, (list, tuple, set)) else [plain_time(given)]
    for key, value in given.items():
        if "=" in key or not isinstance(value, (str, int, float, os.PathLike)):
            raise ValueError(f"{name}[{key!r}] needs a name without '=', and a string, a number "
                             "or a path as its value")
    return [f"{key}={os.fspath(value) if isinstance(value, os.PathLike) else value}"
            for key, value in given.items()]


def flags_of(settings: dict[str, Any]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, given in settings.items()
            for value in flag_values(name, given) if value is not None]


class Host:
    """A `holdfast serve` that starts on first use, and again if it has died.

    `settings` are the program's flags, with underscores: `Host(timeout="5m", env={"SEED": "1"})`.
    Any number of threads and event loops may share one.
    """

    def __init__(self, program: str | os.PathLike[str] | Sequence[str] | None = None,
                 **settings: Any) -> None:
        if not isinstance(settings.get("backend") or "", str):
            raise TypeError("a Host's backend is a URI; give a backend object to the session")
        # A list is a program and the words that go before `serve`.
        words: Any = program if isinstance(program, (list, tuple)) else [program]
        self._program, *self._words = words
        self._flags = flags_of(settings)
        self._memory = Memory()
        self._unnamed = UnnamedSessions(self._memory.lock)
        self._connection: Connection | None = None
        self._closed = False
        hosts.add(self)

    def __enter__(self) -> Host:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def sessions(self) -> list[dict[str, Any]]:
        """Every owner in the state directory, with the keys that docs/serve.md lists."""
        return list(self._ask(lambda tell: Call("sessions", {}, tell))["sessions"])

    def inject(self, fault: str, session: str | None = None, *, child: str | None = None,
               duration: float | str | timedelta | None = None) -> None:
        """Under `holdfast-sim chaos`, strikes now, and returns once the fault has taken effect."""
        params = {"fault": fault, "session": session, "child": child, "for": plain_time(duration)}
        self._ask(lambda tell: Call("inject", params, tell))

    def close(self) -> None:
        """Ends the server and the unnamed sessions. Kernels of open, named sessions live on."""
        try:
            self._unnamed.close_all(self._send)
        finally:
            with self._memory.lock:
                self._closed = True
                connection, self._connection = self._connection, None
                self._unnamed.stop()
            if connection:
                connection.close()
        serving.discard(self)

    def _send(self, call: Call) -> None:
        with self._memory.lock:
            if self._closed:
                raise HoldfastError("this Host is closed")
            if self._connection is None or self._connection.is_over():
                argv = [find_program(self._program), *self._words, "serve", *self._flags]
                self._connection = Connection(argv, self._memory)
                serving.add(self)
                shared = [flag for flag in self._flags if flag.startswith(FLAGS_OF_CLOSE)]
                self._unnamed.start([argv[0], "close", *shared], self._send)
            if call.unnamed:
                self._unnamed.note(call)
            self._connection.send(call)

    def _finish(self, call: Call, outcome: Any) -> Any:
        if isinstance(outcome, Exception):
            raise outcome
        if "kernel" in outcome:
            self._memory.add_loss(call.owner, outcome)
        return outcome

    def _ask(self, make: Callable[[Any], Call], on_output: OnOutput | None = None) -> Any:
        events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        call = make(events.put)
        try:
            self._send(call)
            while isinstance(event := events.get(), Output):
                if on_output:
                    on_output(*event)
        except BaseException:
            if call.connection:
                call.connection.abandon(call)
            raise
        return self._finish(call, event)

    async def _ask_async(self, make: Callable[[Any], Call],
                         on_output: OnOutput | None = None) -> Any:
        loop = asyncio.get_running_loop()
        events: asyncio.Queue[Any] = asyncio.Queue()

        def tell(event: Any) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(events.put_nowait, event)

        call = make(tell)
        try:
            self._send(call)
            while isinstance(event := await events.get(), Output):
                if on_output and inspect.isawaitable(pending := on_output(*event)):
                    await pending
        except BaseException:
            if call.connection:
                call.connection.abandon(call)
            raise
        return self._finish(call, event)


def close_hosts() -> None:
    for host in serving.copy():
        host.close()


def leave_servers_to_the_parent() -> None:
    for host in hosts:
        if host._connection:
            host._connection.process.disown()
        host._unnamed.stop()
        host._connection, host._memory = None, Memory()
        host._unnamed = UnnamedSessions(host._memory.lock)
    serving.clear()


hosts: weakref.WeakSet[Host] = weakref.WeakSet()
serving: set[Host] = set()
shared_host = Host()
atexit.register(close_hosts)
os.register_at_fork(after_in_child=leave_servers_to_the_parent)
