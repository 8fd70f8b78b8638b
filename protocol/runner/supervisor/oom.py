"""Tells whether the worker was killed for lack of memory, from its cgroup's count of kills."""
from __future__ import annotations

from time import monotonic

from ..common.files import read_small
from ..common.machine import process_fields
from .loop import NEVER

# The count is read at most this often. No kill takes less time.
SHORTEST_SECONDS = 0.02
# It is read at least this often, or a neighbour's kill could be blamed for a much later death.
LONGEST_SECONDS = 1.0
PF_EXITING = 4
SIGKILL_BIT = 1 << 8


def is_dying(pid: int) -> bool:
    """Whether it is exiting or has a SIGKILL waiting; also where that can't be told."""
    fields = process_fields(pid)
    return len(fields) < 29 or bool(int(fields[6]) & PF_EXITING or int(fields[28]) & SIGKILL_BIT)


def find_oom_counter() -> str:
    """The cgroup file that counts OOM kills. In a container the cgroup is mounted as the root."""
    paths: list[str] = []
    for line in read_small("/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if "memory" in controllers.split(","):
            paths[:0] = [f"/sys/fs/cgroup/memory{at}/memory.oom_control" for at in (group, "")]
        elif not controllers:
            paths += [f"/sys/fs/cgroup{at}/memory.events" for at in (group, "")]
    return next((path for path in paths if "oom_kill " in read_small(path)), "")


def oom_kills(counter: str) -> int:
    words = read_small(counter).split()
    return int(words[words.index("oom_kill") + 1]) if "oom_kill" in words else 0


class OomWatch:
    def __init__(self, worker: int) -> None:
        self.worker = worker
        self.counter = find_oom_counter()
        # The kills that the worker is known to have outlived, and those that have been counted.
        self.outlived = self.counted = oom_kills(self.counter)
        self.read_at = monotonic()
        self.due = self.read_at + LONGEST_SECONDS if self.counter else NEVER

    def count(self, now: float) -> None:
        if now > self.read_at + SHORTEST_SECONDS:
            self.read_at, self.counted = now, oom_kills(self.counter)

    def recount(self) -> None:
        """Another process has died, and its kill must not be blamed for the worker's death."""
        self.counted = oom_kills(self.counter)
        self.due = monotonic() + SHORTEST_SECONDS

    def on_time(self, now: float) -> None:
        self.due = now + LONGEST_SECONDS
        if self.counted > self.outlived and not is_dying(self.worker):
            self.outlived = self.counted
        self.count(now)

    def has_struck(self) -> bool:
        return oom_kills(self.counter) > self.outlived
