"""What /proc tells about the machine and its processes."""
from __future__ import annotations

from sys import platform

from .files import read_small
from .job import JOB

LINUX = platform == "linux"


def process_fields(pid: int | str) -> list[str]:
    """The fields of /proc/PID/stat from the third, the state, on."""
    return read_small(f"/proc/{pid}/stat").rpartition(")")[2].split()


def identity() -> str:
    boot = read_small("/proc/sys/kernel/random/boot_id").strip()
    started = "".join(process_fields(1)[19:20])
    return (f"{boot}/{started}" if boot or started else "") + (JOB and " " + JOB)
