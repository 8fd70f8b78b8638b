"""A command's job step: `python -c STEP JOB USE COMMAND`.

Slurm kills all that a step started when the step ends. So this hands its stdin, stdout and stderr
to slurm_job.py, which runs COMMAND in the batch step, and exits as that did.
"""
import sys

# With `-c`, a user's file in the working directory could stand in for a standard module.
sys.path[:] = filter(None, sys.path)

import os  # noqa: E402
from _socket import AF_UNIX, SCM_RIGHTS, SO_PEERCRED, SOL_SOCKET, socket  # noqa: E402
from time import sleep  # noqa: E402

ATTEMPTS = 25
ATTEMPT_SECONDS = 0.02
# The host takes this exit code for a broken link.
AS_IF_TERMINATED = 143


def connect(job: str) -> socket:
    for _ in range(ATTEMPTS):
        keeper = socket(AF_UNIX)
        # Anybody on a shared node can bind an abstract name.
        if not keeper.connect_ex("\0" + job) and os.geteuid() == memoryview(
                keeper.getsockopt(SOL_SOCKET, SO_PEERCRED, 12)).cast("I")[1]:
            return keeper
        keeper.close()
        sleep(ATTEMPT_SECONDS)
    sys.exit(f"hf1-refused pending job {job.rpartition('-')[2]} is starting or ending")


def main(job: str, use: str, command: str) -> int:
    keeper = connect(job)
    streams = b"".join(fd.to_bytes(4, sys.byteorder) for fd in range(3))
    try:
        keeper.sendmsg([os.fsencode(f"{use} {command}")], [(SOL_SOCKET, SCM_RIGHTS, streams)])
        return int(keeper.recv(16) or AS_IF_TERMINATED)
    except ConnectionError:
        return AS_IF_TERMINATED


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
