"""The threads and processes that go on between cells. While they work, a kernel is not idle."""
from __future__ import annotations

import os

from ..common.files import read_small
from ..common.processes import descendants, scan

# A server or a pool that only polls stays below this share of a core.
WORKING_SHARE = 0.01
# The system counts time in ticks, and the least use of the processor can show as one.
LEAST_TICKS = 2
# Memory that grows shows a download, which may take next to no time of the processor.
LEAST_PAGES = 32
NAMES_SHOWN = 3
NAME_CHARACTERS = 30


def bytes_written(pid: int) -> int:
    return int(read_small(f"/proc/{pid}/io").partition("wchar:")[2].partition("\n")[0] or 0)


class Usage:
    """What the kernel's processes have done up to one moment."""

    def __init__(self, now: float, printed: int) -> None:
        processes = descendants(os.getpid(), scan())
        self.time = now
        self.ticks = sum(process.ticks for process in processes)
        self.pages = sum(process.resident_pages for process in processes)
        self.written = sum(bytes_written(process.pid) for process in processes)
        self.printed = printed

    def shows_work_since(self, before: Usage) -> bool:
        expected = (self.time - before.time) * os.sysconf("SC_CLK_TCK") * WORKING_SHARE
        # A sum falls when a process leaves it.
        return (abs(self.ticks - before.ticks) >= max(LEAST_TICKS, expected)
                or self.pages - before.pages >= LEAST_PAGES
                or (self.written, self.printed) != (before.written, before.printed))


def have_worked(earlier: list[Usage], usage: Usage) -> bool:
    """Compares `usage` with `earlier`, and adds it there. The first check sees only prints."""
    worked = any(map(usage.shows_work_since, earlier)) if earlier else usage.printed > 0
    # The oldest stays, since a short idle limit makes one interval too brief to count ticks in.
    earlier[:] = [usage] if worked else [*earlier[:1], usage]
    return worked


def process_names(worker: int) -> list[str]:
    return [read_small(f"/proc/{process.pid}/comm").strip()
            for process in descendants(os.getpid(), scan())
            if process.alive and process.pid != worker]


def describe(threads: list[str], processes: list[str]) -> str:
    """Such as "1 thread (poller) and 2 processes (sleep)"."""
    parts = []
    for names, one, many in (threads, "thread", "threads"), (processes, "process", "processes"):
        if names:
            # A name that is cut could show part of a secret, which the host would not mask.
            shown = [name for name in dict.fromkeys(names) if len(name) <= NAME_CHARACTERS]
            listed = ", ".join(shown[:NAMES_SHOWN] + ["..."] * (len(shown) > NAMES_SHOWN))
            parts.append(f"{len(names)} {one if len(names) == 1 else many}"
                         + (listed and f" ({listed})"))
    return " and ".join(parts)
