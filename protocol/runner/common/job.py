"""The Slurm job that this process runs in. The other end is backends/scripts/slurm_job.py."""
from __future__ import annotations

from _socket import AF_UNIX, socket
from os import environ
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .codec import Json

# Empty unless Holdfast made the job. A Holdfast that a cell runs must not take it for its own.
JOB = environ.pop("HOLDFAST_JOB", "")
ANSWER_SECONDS = 3


def death_with(job: str) -> Json | None:
    """Why `job` has ended or is ending, if it is. It is this job or an earlier one."""
    keeper = socket(AF_UNIX)
    try:
        keeper.settimeout(ANSWER_SECONDS)
        keeper.connect("\0" + JOB)
        keeper.send(b"why " + job.encode())
        cause = keeper.recv(64).decode()
    except OSError:
        cause = ""
    keeper.close()
    # Only a kernel's own account has a detail. The host knows by this that the machine went too.
    return {"cause": cause, "detail": ""} if cause else None
