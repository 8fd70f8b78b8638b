"""Forks the worker, and wires it to its supervisor."""
from __future__ import annotations

import _signal as signal  # type: ignore[import]
import fcntl
import gc
import os
from _socket import AF_UNIX, socket, socketpair
from typing import TYPE_CHECKING

from ..common import keeper_link, libc
from ..common.descriptors import set_aside
from ..common.machine import LINUX
from ..common.messages import ADDRESS_VARIABLE
from ..common.sockets import pass_credentials

if TYPE_CHECKING:
    from .directory import Directory

F_SETSIG = 10


class WorkerEnds:
    """The supervisor's ends of the pipes to a worker, and the worker's own in `far`.

    `begun` has a pipe of its own, so that the supervisor can choose not to be woken by it.
    `terminated` is written to when the worker gets SIGTERM, even while C code holds it up, and
    when it crashes.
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
        self.terminated_socket: socket | None = None
        try:
            # Unlike a pipe, a socket tells which process wrote.
            near, far = socketpair(AF_UNIX)
            if LINUX:
                pass_credentials(near)
            self.terminated_socket, self.terminated, terminated = near, near.fileno(), far.detach()
        except OSError:
            self.terminated, terminated = os.pipe()
        self.far = [orders, reports, begun, stdout, stderr, terminated]

    def close_near(self) -> None:
        if self.terminated_socket:
            self.terminated_socket.detach()
        for fd in (self.orders, self.reports, self.begun, self.stdout, self.stderr,
                   self.terminated):
            os.close(fd)


def die_with(supervisor: int, lifeline: int) -> None:
    """Has the system kill this process, and its group, when the supervisor ends."""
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
    """Makes the worker the first to be killed for memory, so that the supervisor can report it."""
    try:
        with open("/proc/self/oom_score_adj", "r+b", 0) as score:
            score.write(b"%d" % min(1000, max(0, int(score.read())) + 500))
    except (OSError, ValueError):
        pass


def fork_worker(directory: Directory) -> WorkerEnds:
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
        ends.close_near()
        for fd in (lifeline, anchor, *ends.far):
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
        keeper_link.drop()
        ends.close_near()
        os.close(anchor)
        die_with(ends.pid, lifeline)
        volunteer_for_oom()
        os.environ[ADDRESS_VARIABLE] = directory.address
        from ..worker import signals
        from ..worker.worker import Worker
        worker = Worker(ends.far, directory.address, directory.path)
        signals.report_crashes()
        worker.finish(worker.serve(), True)
    except BaseException:
        os._exit(1)
    # The interpreter's own shutdown does the rest, such as flushing C's streams.
    raise SystemExit
