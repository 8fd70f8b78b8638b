"""What /proc tells about the machine and its processes."""
from __future__ import annotations

from os.path import exists
from sys import platform

from .files import read_small
from .job import JOB

LINUX = platform == "linux"
TERMINATION_LOG = b"/dev/termination-log"
MOUNTS = "/proc/self/mountinfo"


def process_fields(pid: int | str) -> list[str]:
    """The fields of /proc/PID/stat from the third, the state, on."""
    return read_small(f"/proc/{pid}/stat").rpartition(")")[2].split()


def container_run() -> str:
    """Names this run of a Kubernetes container, whose PID 1 may be the pod's and outlive it.

    The kubelet mounts a new file, with a random name, for each run's last words.
    """
    if exists(TERMINATION_LOG) and exists(MOUNTS):
        with open(MOUNTS, "rb") as mounts:
            for fields in map(bytes.split, mounts):
                if fields[4:5] == [TERMINATION_LOG]:
                    return fields[3].rpartition(b"/")[2].decode("ascii", "replace")
    return ""


def identity() -> str:
    boot = read_small("/proc/sys/kernel/random/boot_id").strip()
    started = "".join(process_fields(1)[19:20])
    run = container_run()
    machine = f"{boot}/{started}{run and '/' + run}" if boot or started else ""
    return machine + (JOB and " " + JOB)
