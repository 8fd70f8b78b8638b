"""Finds and signals a kernel's processes. Without /proc it finds none."""
from __future__ import annotations

import os
from _signal import SIGINT  # type: ignore[import]
from time import monotonic

from .files import read_small

# The name of a process that saves a checkpoint. It is no job of the kernel's, and outlives it.
SAVER = "holdfast-saver"


class Process:
    def __init__(self, pid: int, fields: list[str]) -> None:
        self.pid = pid
        self.alive = fields[0] != "Z" or int(fields[17]) > 1
        self.running = fields[0] in "RD"
        self.resident_pages = int(fields[21])
        self.parent, self.group, self.session = map(int, fields[1:4])
        # Processor time, with that of the children which it has waited for.
        self.ticks = sum(map(int, fields[11:15]))
        self.start_tick = int(fields[19])


def scan() -> list[Process]:
    try:
        # The /proc of another pid namespace would name other people's processes.
        if os.readlink("/proc/self") != str(os.getpid()):
            return []
        names = [name for name in os.listdir("/proc") if name.isdigit()]
    except OSError:
        return []
    stats = {name: read_small(f"/proc/{name}/stat").rpartition(")") for name in names}
    return [Process(int(name), fields.split()) for name, (start, _, fields) in stats.items()
            if fields and not start.endswith(SAVER)]


def descendants(root: int, everyone: list[Process]) -> list[Process]:
    children: dict[int, list[Process]] = {}
    for process in everyone:
        children.setdefault(process.parent, []).append(process)
    found = children.pop(root, [])
    for process in found:
        found.extend(children.pop(process.pid, ()))
    return found


def send(pid: int, signal: int) -> bool:
    try:
        os.kill(pid, signal)
    except OSError:
        return False
    return True


def interrupt(worker: int, since: float) -> None:
    """Acts like Ctrl-C, but spares processes that were there before the monotonic time `since`."""
    everyone = scan()
    if not everyone:
        send(-worker, SIGINT)
        return
    from time import CLOCK_BOOTTIME, clock_gettime
    first_tick = int((clock_gettime(CLOCK_BOOTTIME) - monotonic() + since)
                     * os.sysconf("SC_CLK_TCK"))
    send(worker, SIGINT)
    for process in everyone:
        # Some sandboxes give every start time as 0.
        if process.group == worker != process.pid and not 0 < process.start_tick < first_tick:
            send(process.pid, SIGINT)
