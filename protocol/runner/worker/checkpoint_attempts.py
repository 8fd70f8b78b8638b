"""Runs a save in a child of the snapshot, and starts again without a name that ruins it."""
from __future__ import annotations

import _signal  # type: ignore[import]
import os
from select import POLLIN, poll
from time import monotonic
from typing import Any, Callable

from ..common import libc
from ..common.descriptors import READ_BYTES, write_all
from ..common.machine import process_fields
from ..common.messages import pack, unpack
from ..common.processes import send
from . import signals
from .checkpoint_folder import phrase
from .checkpoint_fork import fork
from .checkpoint_memory import (Memory, copied_since_fork, held_by, held_by_files, used_alone_by,
                                volunteer_for_oom)
from .standard_library import StandardLibrary

with StandardLibrary():
    import resource

MOST_ATTEMPTS = 20
BEAT_SECONDS = 0.1
# Memory is checked often enough for processes that fill it at this rate.
BYTES_A_SECOND = 4 << 30
LEAST_CHECK_SECONDS = 0.002
# A snapshot above this size is the first to be killed for memory.
SMALL_SNAPSHOT_BYTES = 96 << 20
# A saver that uses less goes on when memory is short, since ending it would free next to nothing.
# It may use more while a cell is filling the memory: that is when its checkpoint is needed.
SMALL_USE_BYTES = 16 << 20
URGENT_USE_BYTES = 64 << 20
# The system ends a snapshot that is itself stuck for this long, as on a lock from before the fork.
STUCK_SECONDS = 60
NO_MEMORY = "too little memory was free"


class GaveUp(Exception):
    def __init__(self, reason: str, errno: int = 0) -> None:
        super().__init__(reason)
        self.errno = errno


def ticks_of(pid: int) -> list[str]:
    """Its processor time, which changes while it works."""
    return process_fields(pid)[11:13]


class Progress:
    """What an attempt tells the process that watches it."""

    def __init__(self, pipe: int) -> None:
        self.pipe = pipe
        self.pid = os.getpid()
        self.beat_at = 0.0

    def tell(self, *message: object) -> None:
        if os.getpid() != self.pid:
            # A `__reduce__` has forked.
            os._exit(0)
        write_all(self.pipe, pack(*message))

    def working_on(self, name: str) -> None:
        self.tell("name", name)

    def beat(self) -> None:
        if monotonic() >= self.beat_at:
            self.beat_at = monotonic() + BEAT_SECONDS
            self.tell("beat")

    def only_writing(self) -> None:
        """No code of the user's runs from here on, and a slow disk or link is no fault."""
        self.tell("writing")


class Attempts:
    def __init__(self, blocked_seconds: float, slow_seconds: float,
                 check: Callable[[], None]) -> None:
        """`check` is called often, and raises if the save is no longer wanted."""
        self.blocked_seconds = blocked_seconds
        self.slow_seconds = slow_seconds
        self.check = check
        self.leave_out: dict[str, str] = {}
        self.memory = Memory()
        self.size, self.files = held_by(os.getpid()), held_by_files()
        self.is_large = self.size > SMALL_SNAPSHOT_BYTES
        if self.is_large:
            volunteer_for_oom(os.getpid())
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for number in _signal.SIGCHLD, _signal.SIGALRM:
            _signal.signal(number, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [_signal.SIGALRM])
        _signal.alarm(STUCK_SECONDS)

    def next_check(self, child: int = 0) -> float:
        """How long memory is sure to last. Raises MemoryError if `child` is what uses it up."""
        _signal.alarm(STUCK_SECONDS)
        self.check()
        room = self.memory.room()
        if room < 0:
            self.give_way(child)
        if child and not self.is_large and held_by(child) > SMALL_SNAPSHOT_BYTES:
            volunteer_for_oom(child)
        return min(BEAT_SECONDS, max(LEAST_CHECK_SECONDS, room / BYTES_A_SECOND))

    def give_way(self, child: int) -> None:
        used = used_alone_by(child) + max(0, held_by_files() - self.files) if child else 0
        is_urgent = held_by(signals.worker) - self.size > max(used, SMALL_USE_BYTES)
        allowed = URGENT_USE_BYTES if is_urgent else SMALL_USE_BYTES
        if used > allowed and not is_urgent:
            raise MemoryError
        if used > allowed or self.is_large and copied_since_fork(3 if child else 2) > 2 * allowed:
            raise GaveUp(NO_MEMORY)

    def run(self, work: Callable[[Progress, dict[str, str]], None]) -> None:
        for _ in range(MOST_ATTEMPTS):
            name, reason = self.attempt(work)
            if not reason:
                return
            if not name or name in self.leave_out:
                raise GaveUp(reason)
            self.leave_out[name] = reason
        raise GaveUp(f"more than {MOST_ATTEMPTS} variables blocked or crashed the save")

    def attempt(self, work: Callable[[Progress, dict[str, str]], None]) -> tuple[str, str]:
        """The name that ruined it and the reason, or two empty strings."""
        def run_child() -> None:
            libc.prctl(libc.PR_SET_PDEATHSIG, _signal.SIGKILL)
            os.close(reader)
            progress = Progress(writer)
            try:
                work(progress, dict(self.leave_out))
                progress.tell("done")
            except MemoryError:
                progress.tell("memory")
            except BaseException as error:
                progress.tell("failed", phrase(error), getattr(error, "errno", 0) or 0)

        reader, writer = os.pipe()
        child = fork(run_child)
        os.close(writer)
        try:
            name, reason = self.watch(child, reader)
        finally:
            send(child, _signal.SIGKILL)
            os.waitpid(child, 0)
            os.close(reader)
        if reason:
            # If that was an OOM kill, the supervisor has to learn that the worker outlived it.
            send(os.getppid(), _signal.SIGCHLD)
        return name, reason

    def watch(self, child: int, reader: int) -> tuple[str, str]:
        poller, buffer = poll(), bytearray()
        poller.register(reader, POLLIN)
        name, writing = "", False
        ticks: Any = None
        # The name that has taken the longest has most likely taken the most memory.
        spent = {"": 0.0}
        check_at = heard_at = active_at = now = monotonic()
        try:
            while True:
                readable = poller.poll(max(0, check_at - now) * 1000)
                before, now = now, monotonic()
                if name:
                    spent[name] = spent.get(name, 0) + now - before
                if readable:
                    if not (data := os.read(reader, READ_BYTES)):
                        return name, "saving it crashed, or was killed for lack of memory"
                    buffer += data
                    heard_at = active_at = now
                while buffer and (message := unpack(buffer)):
                    if message[0] == "done":
                        return "", ""
                    if message[0] == "failed":
                        raise GaveUp(*message[1:])
                    if message[0] == "memory":
                        return name, NO_MEMORY + " to save it" * bool(name)
                    if message[0] != "beat":
                        name, writing = "".join(message[1:]), message[0] == "writing"
                if now < check_at:
                    continue
                check_at = now + self.next_check(child)
                state = process_fields(child)[:1]
                if state != ["S"] or ticks != (ticks := ticks_of(child)):
                    active_at = now
                if not writing and now - active_at > self.blocked_seconds:
                    return name, f"saving it blocked for {self.blocked_seconds:g} s"
                if not writing and now - heard_at > self.slow_seconds:
                    return name, f"saving it took more than {self.slow_seconds:g} s"
        except MemoryError:
            name = max(spent, key=spent.__getitem__)
            return name, NO_MEMORY + " to save it" * bool(name)
