"""How much memory is left for a save, and how much a saver takes. Without /proc, no limit shows."""
from __future__ import annotations

import os

from ..common.files import read_small

UNLIMITED = 1 << 60
# A saver leaves a sixteenth of the memory free, within these bounds.
LEAST_RESERVE = 24 << 20
MOST_RESERVE = 256 << 20


def numbers_in(path: str) -> dict[str, int]:
    """The lines of the form `name 12` or `name: 12 kB`, in bytes."""
    rows = (line.split() for line in read_small(path).splitlines())
    return {row[0].rstrip(":"): int(row[1]) * (1024 if row[2:] == ["kB"] else 1)
            for row in rows if len(row) > 1 and row[1].isdigit()}


def number_in(path: str) -> int:
    text = read_small(path).strip()
    return int(text) if text.isdigit() else UNLIMITED


def reserve(limit: int) -> int:
    return min(MOST_RESERVE, max(LEAST_RESERVE, limit // 16))


class Memory:
    def __init__(self) -> None:
        # Each cgroup with a limit, from this process's upwards: its folder, limit and usage file.
        self.groups: list[tuple[str, int, str]] = []
        for line in read_small("/proc/self/cgroup").splitlines():
            _, controllers, group = line.split(":", 2)
            if "memory" in controllers.split(","):
                self.add_groups("/sys/fs/cgroup/memory", group, "limit_in_bytes", "usage_in_bytes")
            elif not controllers:
                self.add_groups("/sys/fs/cgroup", group, "max", "current")

    def add_groups(self, mount: str, group: str, limit_file: str, usage_file: str) -> None:
        names = group.rstrip("/").split("/")
        for depth in range(len(names)):
            folder = mount + "/".join(names[:depth + 1])
            if (limit := number_in(f"{folder}/memory.{limit_file}")) < UNLIMITED:
                self.groups.append((folder, limit, f"{folder}/memory.{usage_file}"))

    def room(self) -> int:
        """The bytes that may still be used. Cached files give way, so they count as free."""
        machine = numbers_in("/proc/meminfo")
        rooms = [machine.get("MemAvailable", UNLIMITED) - reserve(machine.get("MemTotal", 0))]
        for folder, limit, usage_file in self.groups:
            stat = numbers_in(folder + "/memory.stat")
            cached = sum(stat.get("total_" + name, stat.get(name, 0))
                         for name in ("active_file", "inactive_file"))
            if (usage := number_in(usage_file)) < UNLIMITED:
                rooms.append(limit - usage + cached - reserve(limit))
        return min(rooms)


def held_by(pid: int) -> int:
    """The memory that a process keeps in use, alone or with others."""
    status = numbers_in(f"/proc/{pid}/status")
    return status.get("RssAnon", status.get("VmRSS", 0))


def used_alone_by(pid: int) -> int:
    return numbers_in(f"/proc/{pid}/smaps_rollup").get("Private_Dirty", 0)


def held_by_files() -> int:
    """The memory in which the machine's tmpfs keeps its files."""
    return numbers_in("/proc/meminfo").get("Shmem", 0)


def copied_since_fork(sharers: int) -> int:
    """About how much of this process's memory is no longer shared by that many processes."""
    sizes = numbers_in("/proc/self/smaps_rollup")
    if "Pss_Anon" not in sizes:
        return UNLIMITED
    return (sizes["Pss_Anon"] * sharers - sizes["Anonymous"]) * (sharers - 1)


def volunteer_for_oom(pid: int) -> None:
    try:
        with open(f"/proc/{pid}/oom_score_adj", "wb", 0) as score:
            score.write(b"1000")
    except OSError:
        pass


def is_in_memory(path: str) -> bool:
    device = os.stat(path).st_dev
    try:
        with open("/proc/self/mountinfo", "rb") as mounts:
            return any(line.split()[2] == b"%d:%d" % (os.major(device), os.minor(device))
                       and line.partition(b" - ")[2].startswith((b"tmpfs ", b"ramfs "))
                       for line in mounts)
    except OSError:
        return False
