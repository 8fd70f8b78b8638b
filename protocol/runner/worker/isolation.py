"""Runs the user's code in a copy of the worker, where it can't harm the kernel or change it."""
from __future__ import annotations

import _signal  # type: ignore[import]
import gc
import os
import sys
from select import POLLIN, poll
from time import monotonic
from typing import Any, Iterable

from ..common.descriptors import READ_BYTES, redirect_to_null, write_all
from ..common.files import read_small
from ..common.messages import pack, unpack
from .standard_library import StandardLibrary

with StandardLibrary():
    import resource

# How much more memory than the kernel has the copy may ask for.
EXTRA_BYTES = 512 << 20
# The worker ends a copy far sooner. This is for one that it has lost track of.
PROCESSOR_SECONDS = 30


def close_descriptors(kept: int) -> None:
    """A half-finished query on a shared connection would ruin it for the kernel too."""
    try:
        highest = max(map(int, os.listdir("/proc/self/fd")))
    except OSError:
        highest = min(os.sysconf("SC_OPEN_MAX"), 1 << 16)
    os.closerange(3, kept)
    os.closerange(kept + 1, highest + 1)
    redirect_to_null(0, 1, 2)


def set_limits() -> None:
    # If memory runs out all the same, the system takes this process first.
    try:
        with open("/proc/self/oom_score_adj", "wb", 0) as score:
            score.write(b"1000")
    except OSError:
        pass
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: PROCESSOR_SECONDS}
    if pages := read_small("/proc/self/statm").partition(" ")[0]:
        limits[resource.RLIMIT_AS] = int(pages) * resource.getpagesize() + EXTRA_BYTES
    for kind, limit in limits.items():
        try:
            resource.setrlimit(kind, (limit, limit))
        except (OSError, ValueError):
            pass


def serve(results: Iterable[object], writer: int) -> None:
    """Runs in the copy, and never returns."""
    try:
        # A collection would run finalizers, which may remove the kernel's files.
        gc.disable()
        sys.settrace(None)
        sys.setprofile(None)
        _signal.set_wakeup_fd(-1)
        sys.modules["faulthandler"].disable()
        close_descriptors(writer)
        set_limits()
        write_all(writer, pack("ready"))
        copy = os.getpid()
        for result in results:
            if os.getpid() == copy:
                write_all(writer, pack("result", result))
    finally:
        os._exit(0)


def fork_quietly() -> int:
    """Python and some libraries warn of a fork beside threads, in the next cell's output."""
    warnings: Any = sys.modules.get("warnings")
    if not hasattr(warnings, "catch_warnings"):
        return os.fork()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return os.fork()


class Copy:
    """Computes `results` in a child process, which ends with the `with` block."""

    def __init__(self, results: Iterable[object]) -> None:
        self.results = results
        self.buffer = bytearray()
        self.pid = 0

    def __enter__(self) -> Copy:
        self.reader, writer = os.pipe()
        # An abandon between the fork and the `with` block would leave the child behind.
        self.blocked = _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGINT])
        try:
            self.pid = fork_quietly()
            if not self.pid:
                serve(self.results, writer)
        except (OSError, RuntimeError):
            # The pipe then ends at once, as if the child had crashed.
            pass
        os.close(writer)
        return self

    def receive(self, seconds: float) -> Any:
        """The next result. Raises TimeoutError, or EOFError if the copy has ended."""
        _signal.pthread_sigmask(_signal.SIG_SETMASK, self.blocked)
        poller = poll()
        poller.register(self.reader, POLLIN)
        give_up = monotonic() + seconds
        while True:
            while message := unpack(self.buffer):
                if message[0] == "result":
                    return message[1]
                # Starting takes long for a large kernel, and is not the fault of the first value.
                give_up = monotonic() + seconds
            if not poller.poll(max(0, give_up - monotonic()) * 1000):
                raise TimeoutError
            if not (data := os.read(self.reader, READ_BYTES)):
                raise EOFError
            self.buffer += data

    def __exit__(self, *_: object) -> None:
        try:
            # A child that someone else has collected is not killed: its pid may be in use again.
            if self.pid and not os.waitpid(self.pid, os.WNOHANG)[0]:
                os.kill(self.pid, _signal.SIGKILL)
                os.waitpid(self.pid, 0)
        except OSError:
            pass
        finally:
            os.close(self.reader)
            _signal.pthread_sigmask(_signal.SIG_SETMASK, self.blocked)
