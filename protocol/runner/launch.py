"""Forks the worker, and wires it to its supervisor."""
from __future__ import annotations

import _signal as signal  # type: ignore[import]
import fcntl
import gc
import os
from typing import TYPE_CHECKING

from .channel import ADDRESS_VARIABLE

if TYPE_CHECKING:
    from .directory import Directory

F_SETSIG = 10


class WorkerEnds:
    """The supervisor's ends of the pipes to a worker, and the worker's own in `far`.

    `begun` has a pipe of its own, so that the supervisor can choose not to be woken by it.
    """

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.collects_orphans = False
        # Children that this process had before it became a supervisor.
        self.spared: list[int] = []
        orders, self.orders = os.pipe()
        self.reports, reports = os.pipe()
        self.begun, begun = os.pipe()
        self.stdout, stdout = os.pipe()
        self.stderr, stderr = os.pipe()
        self.far = [orders, reports, begun, stdout, stderr]
        self.near = [self.orders, self.reports, self.begun, self.stdout, self.stderr]


def redirect_to_null(*fds: int) -> None:
    try:
        null = os.open(os.devnull, os.O_RDWR)
    except OSError:
        # A bare chroot has no /dev. A pipe without a writer reads as empty too.
        null, writer = os.pipe()
        os.close(writer)
    for fd in fds:
        os.dup2(null, fd)
    if null in fds:
        os.set_inheritable(null, True)
    else:
        os.close(null)


def set_aside(fd: int) -> int:
    """A copy of a descriptor, far from the low numbers that a cell may close or reuse."""
    try:
        return fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 200)
    except OSError:
        return os.dup(fd)


def die_with(supervisor: int, lifeline: int) -> None:
    """Has the system kill this process, and its group, when the supervisor ends."""
    from . import libc
    libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)
    try:
        # The supervisor holds the only writer, and closing that counts as input.
        fcntl.fcntl(lifeline, F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        set_aside(lifeline)
    except OSError:
        pass
    os.close(lifeline)
    if os.getppid() != supervisor:
        os._exit(1)


def volunteer_for_oom() -> None:
    """When memory runs out the supervisor has to survive, to say so."""
    try:
        with open("/proc/self/oom_score_adj", "r+b", 0) as score:
            score.write(b"%d" % min(1000, max(0, int(score.read())) + 500))
    except (OSError, ValueError):
        pass


def fork_worker(directory: Directory) -> WorkerEnds:
    from . import libc
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    ends = WorkerEnds()
    ends.collects_orphans = libc.prctl(libc.PR_SET_CHILD_SUBREAPER, 1)
    lifeline, anchor = os.pipe()
    # Collections would touch, and so copy, the pages that the processes share.
    gc.freeze()
    try:
        pid = os.fork()
    except (OSError, AttributeError) as error:
        for fd in (lifeline, anchor, *ends.far, *ends.near):
            os.close(fd)
        raise OSError(getattr(error, "errno", 0), "cannot fork") from error
    if pid:
        for fd in (lifeline, *ends.far):
            os.close(fd)
        ends.pid = pid
        return ends
    try:
        os.setsid()
        directory.close()
        for fd in (anchor, *ends.near):
            os.close(fd)
        die_with(ends.pid, lifeline)
        volunteer_for_oom()
        os.environ[ADDRESS_VARIABLE] = directory.address
        from .worker import Worker
        Worker(ends.far, directory).serve()
    finally:
        os._exit(1)
