"""Evidence about the machine: whether it restarted, and whether it ran out of memory."""
from __future__ import annotations

from os import O_RDONLY, close, open as open_fd, read

PF_EXITING = 4
SIGKILL_BIT = 1 << 8


def read_small(path: str) -> str:
    """A short file's text, or nothing if it can't be read."""
    try:
        fd = open_fd(path, O_RDONLY)
        try:
            return read(fd, 65536).decode("utf-8", "replace")
        finally:
            close(fd)
    except OSError:
        return ""


def process_fields(pid: int | str) -> list[str]:
    """The fields of /proc/PID/stat from the third, the state, on."""
    return read_small(f"/proc/{pid}/stat").rpartition(")")[2].split()


def is_dying(pid: int) -> bool:
    """Whether it is exiting or has a SIGKILL waiting; also where that can't be told."""
    fields = process_fields(pid)
    return len(fields) < 29 or bool(int(fields[6]) & PF_EXITING or int(fields[28]) & SIGKILL_BIT)


def identity() -> str:
    boot = read_small("/proc/sys/kernel/random/boot_id").strip()
    started = "".join(process_fields(1)[19:20])
    return f"{boot}/{started}" if boot or started else ""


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
