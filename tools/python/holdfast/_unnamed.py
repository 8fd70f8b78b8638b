"""Ends the sessions that have no name, since no later program could ask for their kernels."""
from __future__ import annotations

import contextlib
import os
import queue
import subprocess
import time
import weakref
from typing import Any, Callable

from ._connection import Call, Owner
from ._errors import HoldfastError
from ._jobs import start_thread
from ._process import log, server_environment

# A backend that is out of reach holds up the program's exit for this long. The watcher goes on.
CLOSING_SECONDS = 10
# Reads `+ NAME` and `- NAME` until the program has gone, however it went. Its arguments are the
# command that closes a session.
WATCHER = """
names=
while read -r change name; do
  case $change in
    +) names="$names $name" ;;
    -) names=${names%% "$name"*}${names#* "$name"} ;;
  esac
done
for name in $names; do "$@" --session "$name" </dev/null & done
wait
"""


class Lease:
    """An unnamed session and its children share one, and end when the last of them is collected."""

    def __init__(self, name: str, dropped: queue.SimpleQueue[str | None]) -> None:
        self._pid = os.getpid()
        # The collector may interrupt any code, and this `put` is safe there.
        weakref.finalize(self, dropped.put, name).atexit = False

    def is_ours(self) -> bool:
        return self._pid == os.getpid()


class UnnamedSessions:
    """Those of one host that may have kernels. `lock` is the one under which the host sends."""

    def __init__(self, lock: Any) -> None:
        self.dropped: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._lock = lock
        # A mark of the latest call of each, so that a `close` does not forget a later cell.
        self._open: dict[str, object] = {}
        self._watched: set[str] = set()
        self._watcher: Any = None
        self._started = False

    def start(self, close_command: list[str], send: Callable[[Call], None]) -> None:
        """With the host's first server, so that both have the same directory and environment."""
        if self._started:
            return
        self._started = True
        start_thread(lambda: self._close_dropped(send))
        # Without a watcher, sessions still end in every other way.
        with contextlib.suppress(OSError):
            self._watcher = subprocess.Popen(
                ["/bin/sh", "-c", WATCHER, "holdfast-watcher", *close_command], bufsize=0,
                stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                start_new_session=True, env=server_environment())
            start_thread(self._watcher.wait)

    def note(self, call: Call) -> None:
        name = call.owner.session
        if call.method in ("wait", "interrupt") or call.method == "close" and call.owner.child:
            return
        mark = self._open[name] = object()
        if call.method == "close":
            tell = call.tell

            def forget_then_tell(outcome: Any) -> None:
                if not isinstance(outcome, Exception):
                    self._forget(name, mark)
                tell(outcome)

            call.tell = forget_then_tell
        # A backend object goes with the program, so the watcher could not reach its machine.
        elif call.machine is None and name not in self._watched:
            self._watched.add(name)
            self._tell_watcher("+", name)

    def close_all(self, send: Callable[[Call], None]) -> None:
        answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        deadline = time.monotonic() + CLOSING_SECONDS
        sent = [self._close(name, send, answers.put) for name in list(self._open)]
        try:
            for _ in filter(None, sent):
                answers.get(timeout=max(0.0, deadline - time.monotonic()))
        except queue.Empty:
            log.warning("unnamed sessions have not closed after %d s", CLOSING_SECONDS)

    def stop(self) -> None:
        """The watcher closes what is left. A forked child only lets go of its copy of the pipe."""
        self.dropped.put(None)
        if self._watcher:
            self._watcher.stdin.close()

    def _close_dropped(self, send: Callable[[Call], None]) -> None:
        while name := self.dropped.get():
            self._close(name, send, lambda outcome: None)

    def _close(self, name: str, send: Callable[[Call], None], tell: Callable[[Any], None]) -> bool:
        def report(outcome: Any) -> None:
            failed = isinstance(outcome, Exception)
            for problem in [outcome] if failed else outcome.get("problems", ()):
                log.warning("closing %s: %s", name, problem)
            tell(outcome)

        with self._lock, contextlib.suppress(HoldfastError, RuntimeError):
            if name in self._open:
                send(Call("close", {"session": name}, report, owner=Owner(name, None, None),
                          unnamed=True))
                return True
        return False

    def _forget(self, name: str, mark: object) -> None:
        with self._lock:
            if self._open.get(name) is mark:
                del self._open[name]
                if name in self._watched:
                    self._watched.remove(name)
                    self._tell_watcher("-", name)

    def _tell_watcher(self, change: str, name: str) -> None:
        with contextlib.suppress(OSError, ValueError):
            if self._watcher:
                self._watcher.stdin.write(f"{change} {name}\n".encode())
