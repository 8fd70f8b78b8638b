"""Takes a snapshot: a copy of the worker that neither the worker nor its cells can notice.

`os.fork` would run the hooks of Python and of C libraries, which can hang the worker or change it,
and would give it a child. So on Linux the copy is made by the bare system call, as a child of the
supervisor.
"""
from __future__ import annotations

import _imp
import _signal  # type: ignore[import]
import gc
import os
import sys
from _thread import get_ident
from itertools import chain, starmap, tee
from select import POLLIN, poll
from time import monotonic, sleep
from typing import Any, Callable, Iterator

from ..common import libc
from ..common.descriptors import redirect_to_null
from ..common.machine import LINUX
from ..common.processes import SAVER, send
from . import signals

CLONE = LINUX and sys.maxsize > 1 << 32 and {
    "x86_64": 56, "aarch64": 220, "riscv64": 220, "ppc64le": 120}.get(os.uname().machine)
CLONE_PARENT = 0x8000
PR_SET_NAME = 15
# A copy that is not ready by then has met a lock that another thread held at the fork.
READY_SECONDS = 2.0
LEAST_RECURSION_LIMIT = 1000
ALL_SIGNALS = _signal.valid_signals()


def c_function(name: str, result: str = "l") -> Any:
    """Unlike `libc.call`, this holds the interpreter's lock during the call."""
    ffi = libc.ffi
    kind: Any = type(name, (ffi.CFuncPtr,), {
        "_flags_": ffi.FUNCFLAG_CDECL | ffi.FUNCFLAG_PYTHONAPI,
        "_restype_": type(name, (ffi._SimpleCData,), {"_type_": result})})
    return kind(ffi.dlsym(libc.library, name))


try:
    system_call, plain_fork = c_function("syscall"), c_function("fork", "i")
    this_thread, new_thread = c_function("PyThreadState_Get"), c_function("PyThreadState_New")
    first_thread = c_function("PyInterpreterState_ThreadHead")
    main_interpreter = c_function("PyInterpreterState_Main")
    after_fork = c_function("PyOS_AfterFork_Child")
    CAN_CALL_C = True
except (AttributeError, OSError):
    # This Python has no ctypes, or hides its own functions.
    CAN_CALL_C = False


def has_other_threads() -> bool:
    return bool(first_thread(libc.Word(main_interpreter())) != this_thread())


def repair_steps() -> Iterator[object]:
    """What a copy has to do before any bytecode, if other threads may be waiting for the GIL.

    `PyOS_AfterFork_Child` makes a new GIL. It also frees the other threads' local values, whose
    finalizers could remove the kernel's files. So those threads are first cut out of the list:
    a thread state begins with `prev` and `next`, and an empty one is put right before ours.
    """
    word, ours = libc.Word, this_thread()
    empty, again = tee(starmap(new_thread, [(word(main_interpreter()),)]))
    next_of_empty = map(word.from_address, map((sys.maxsize.bit_length() // 8 + 1).__add__, empty))
    return chain(map(setattr, next_of_empty, ["value"], [ours]),
                 map(setattr, [word.from_address(ours)], ["value"], again),
                 starmap(after_fork, [()]))


def call_fork(function: Any, *arguments: int) -> int:
    results, again = tee(starmap(function, [tuple(map(libc.Word, arguments))]))
    in_copy: Any = {0: repair_steps()} if has_other_threads() else {}
    # These iterators are all C code, so no bytecode runs between the fork and the repair.
    list(map(list, map(in_copy.get, results, [()])))
    return int(next(again))


def lock_imports() -> None:
    """As `os.fork` does, except that a thread which is stuck in an import can't hang the worker."""
    give_up = monotonic() + READY_SECONDS
    while _imp.lock_held():
        if monotonic() > give_up:
            raise OSError("a thread is stuck in an import")
        sleep(0.001)
    _imp.acquire_lock()


def fork(work: Callable[[], object], detached: bool = False) -> int:
    """Runs `work` in a copy, which then exits. Returns its pid, or 0 if that is unknown."""
    parent, thread = os.getpid(), get_ident()
    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    bare = CAN_CALL_C and (has_gil or not has_other_threads())
    random: Any = sys.modules.get("random")
    state = random.getstate() if hasattr(random, "_inst") else None
    fork_again = False

    def run_copy() -> None:
        """Python's first hook after a fork comes here, so that the later ones never run."""
        if os.getpid() != parent and get_ident() == thread:
            try:
                if _imp.lock_held():
                    _imp.release_lock()
                if state:
                    # If Python imported it at its start, its hook has come before ours.
                    random.setstate(state)
                if fork_again:
                    fork(work)
                else:
                    work()
            finally:
                os._exit(0)

    lock_imports()
    try:
        signals.on_fork = run_copy
        flags = _signal.SIGCHLD | CLONE_PARENT * detached
        pid = call_fork(system_call, CLONE, flags, 0, 0, 0, 0) if bare and CLONE else -1
        if pid < 0:
            fork_again = detached
            pid = call_fork(plain_fork) if bare else os.fork()
        run_copy()
    finally:
        if os.getpid() != parent:
            os._exit(1)
        signals.on_fork = None
        _imp.release_lock()
    if pid < 0:
        raise OSError("the system allows no further process")
    if fork_again:
        try:
            os.waitpid(pid, 0)
        except ChildProcessError:
            pass
    return 0 if fork_again else pid


def drop_descriptors(kept: list[int]) -> None:
    """Their numbers stay taken, so that no object of a cell can reach a file of the copy's."""
    try:
        numbers = list(map(int, os.listdir("/proc/self/fd" if LINUX else "/dev/fd")))
    except OSError:
        numbers = list(range(min(os.sysconf("SC_OPEN_MAX"), 1024) - 32))
    dead = os.open("/", getattr(os, "O_PATH", os.O_RDONLY))
    for fd in set(numbers) - {dead, *kept}:
        try:
            os.dup2(dead, fd, False)
        except OSError:
            # A cell has lowered the limit since it opened this one.
            os.closerange(fd, fd + 1)
    redirect_to_null(0, 1, 2)


def leave_kernel(kept: list[int]) -> None:
    sys.settrace(None)
    sys.setprofile(None)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), LEAST_RECURSION_LIMIT))
    os.setsid()
    drop_descriptors(kept)
    # The name keeps it from counting as one of the kernel's processes.
    if libc.call("prctl", PR_SET_NAME, SAVER.encode()) and LINUX:
        with open("/proc/self/comm", "wb", 0) as name:
            name.write(SAVER.encode())


def take_snapshot(prepare: Callable[[], Callable[[], object]], kept: list[int]) -> int:
    """Returns the copy's pid once it has run `prepare`. It goes on with what that returned.

    The copy has no descriptors but `kept`, takes no signals and collects no garbage.
    """
    def run() -> None:
        leave_kernel([writer, *kept])
        work = prepare()
        os.write(writer, b"%d" % os.getpid())
        work()

    collects = gc.isenabled()
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, ())
    reader, writer = os.pipe()
    try:
        try:
            _signal.pthread_sigmask(_signal.SIG_BLOCK, ALL_SIGNALS)
            gc.disable()
            pid = fork(run, True)
        finally:
            os.close(writer)
        poller = poll()
        poller.register(reader, POLLIN)
        if not poller.poll(READY_SECONDS * 1000):
            if pid:
                send(pid, _signal.SIGKILL)
        elif answer := os.read(reader, 32):
            return int(answer)
        raise OSError("the process that saves did not start")
    finally:
        os.close(reader)
        if collects:
            gc.enable()
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
