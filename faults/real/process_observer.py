"""Runs before Holdfast's runner in every far-side process of a replay, and tells what it sees.

Each process has a connection of its own to the harness, which so learns its pid and the time of
its death. observer.cpp reads the lines.
"""
from __future__ import annotations

import _signal as signal  # type: ignore[import]
import builtins
import errno
import os
import sys
from _socket import AF_UNIX, socket
from _thread import allocate_lock
from os import closerange
from time import monotonic, sleep

FOLDER = os.path.dirname(__file__)
# A worker may be killed before the harness has heard of it, and then nobody answers.
WORKER_START_SECONDS = 5.0
# Long enough for a command whose reply is lost to have done its work.
MUTE_SECONDS = 0.15
# A job computes and rests by turns, so that many can work at once on a small machine.
JOB_WORK_SECONDS = 0.004
JOB_REST_SECONDS = 0.016
UNSAVABLE, SLOWLY_SAVED, KILLING = "<socket>", "<slow to save>", "<kills its loader>"
SLOW_SAVE_SECONDS = 1.5
# The system call numbers of clone, and of the calls that make a directory.
SYSTEM_CALLS = {"x86_64": (56, [83, 258]), "aarch64": (220, [34])}
CLONE3 = 435


class Observer:
    def __init__(self, owner: int) -> None:
        self.owner = owner
        # Shared by a command and its descendants. A supervisor is one fork deep, a worker two.
        self.family = os.urandom(8).hex()
        self.depth = 0
        self.asked = 0
        self.connect()

    def connect(self) -> None:
        self.speaking = allocate_lock()
        self.line = socket(AF_UNIX)
        self.line.connect(FOLDER + "/observer")
        self.say("hello", self.owner, self.family, self.depth, os.getenv("SLURM_JOB_ID", "-"))

    def say(self, *words: object) -> None:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])
        try:
            with self.speaking:
                self.line.sendall(" ".join(map(str, words)).encode() + b"\n")
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def hold(self, moment: str) -> None:
        """Blocks until the harness has injected the faults of this protocol step."""
        self.asked = self.asked % 255 + 1
        self.say("hold", moment, self.asked)
        while (answer := self.line.recv(1)) != bytes([self.asked]):
            if not answer:
                os._exit(1)

    def close_others(self, first: int, end: int) -> None:
        """Stands in for `os.closerange`, with which the runner drops what it has inherited."""
        closerange(first, min(end, self.line.fileno()))
        closerange(max(first, self.line.fileno() + 1), end)

    def in_child(self) -> None:
        self.depth += 1
        self.line.close()
        self.connect()
        if self.depth == 2:
            self.hold("kernel_spawned")

    def in_parent(self) -> None:
        """Keeps a supervisor from answering until the harness has released its worker."""
        if self.depth == 1:
            from select import select
            select([self.line], [], [], WORKER_START_SECONDS)

    def cell(self, step: int, namespace: dict[str, str]) -> Cell:
        # As a builtin it is no part of a checkpoint.
        cell = vars(builtins)["cell"] = Cell(self, step, namespace)
        return cell

    def value(self, text: str) -> str:
        return Awkward(text) if text in (UNSAVABLE, SLOWLY_SAVED, KILLING) else text


class Awkward(str):
    """A value that gives a checkpoint the trouble which its text names."""

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        if self == UNSAVABLE:
            raise TypeError("cannot pickle a socket")
        if self == SLOWLY_SAVED:
            sleep(SLOW_SAVE_SECONDS)
        return (os._exit, (9,)) if self == KILLING else (Awkward, (str(self),))


class Cell:
    """The actions of a scenario's cell."""

    def __init__(self, observer: Observer, step: int, namespace: dict[str, str]) -> None:
        self.observer = observer
        self.namespace = namespace
        self.step = step
        self.calls = 0

    def variables(self) -> list[str]:
        return [f"{name[4:]}={value.encode().hex()}" for name, value in self.namespace.items()
                if name.startswith("var_")]

    def __enter__(self) -> Cell:
        try:
            directory = os.readlink("name")
        except OSError:
            directory = ""
        self.observer.say("start", self.step, os.fsencode(directory).hex() or "-",
                          *self.variables())
        self.observer.hold("cell_delivered")
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.observer.say("end", int(failure is None), *self.variables())
        self.observer.hold("cell_finished")

    def print(self, text: str, times: int = 1) -> None:
        self.observer.say("print", times, (text + "\n").encode().hex())
        sys.stdout.write((text + "\n") * times)
        sys.stdout.flush()

    def get(self, namespace: dict[str, str], name: str) -> None:
        if "var_" + name not in namespace:
            raise NameError(f"name '{name}' is not defined")
        self.print(namespace["var_" + name])

    def sleep(self, seconds: float, stubborn: bool) -> None:
        end = monotonic() + seconds
        interrupted = False
        while (left := end - monotonic()) > 0:
            try:
                sleep(left)
            except KeyboardInterrupt:
                if not stubborn:
                    raise
                interrupted = True
        if interrupted:
            raise KeyboardInterrupt
        self.observer.hold("-")

    def tool(self, module: str, name: str, at_once: int) -> None:
        from threading import Thread
        function = getattr(__import__(module), name)
        failures: list[Exception] = []
        foreign: list[str] = []

        def call(mark: str) -> None:
            try:
                if function(mark=mark) != mark:
                    foreign.append(mark)
            except Exception as failure:
                failures.append(failure)

        marks = [f"{self.step}.{self.calls + 1 + each}" for each in range(at_once)]
        self.calls += at_once
        self.observer.hold("tool_requested")
        threads = [Thread(target=call, args=[mark], daemon=True) for mark in marks[1:]]
        for thread in threads:
            thread.start()
        call(marks[0])
        for thread in threads:
            thread.join()
        if foreign:
            self.observer.say("foreign")
        self.observer.hold("reply_delivered")
        if failures:
            raise failures[-1]

    def at_exit(self, seconds: float) -> None:
        import atexit

        def handler() -> None:
            sleep(seconds)
            self.observer.say("exit_work", -seconds)

        atexit.register(handler)
        self.observer.say("exit_work", seconds)

    def job(self, seconds: float, text: str) -> None:
        from threading import Thread
        name = os.urandom(8).hex()

        def work() -> None:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])
            self.observer.say("job", name, text.encode().hex())
            end = monotonic() + seconds
            while (now := monotonic()) < end:
                while monotonic() < min(end, now + JOB_WORK_SECONDS):
                    pass
                sleep(max(0.0, min(JOB_REST_SECONDS, end - monotonic())))
            if text:
                os.write(2, text.encode() + b"\n")
            self.observer.say("job_done", name)

        Thread(target=work, daemon=True).start()

    def exit(self, code: int) -> None:
        self.observer.say("exit")
        os._exit(code)


def exhaust_memory(*_: object) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGALRM])
    kept = []
    while True:
        kept.append(b"x" * (4 << 20))


def forbid(forks: bool, disk_error: int) -> None:
    """Makes system calls fail by a seccomp filter, which unlike limits and modes binds root too."""
    import ctypes
    import struct
    load, if_equal, if_any_bit, verdict = 0x20, 0x15, 0x45, 0x06
    allow, fail, clone_thread = 0x7FFF0000, 0x50000, 0x10000
    clone, makers = SYSTEM_CALLS[os.uname().machine]
    refused = dict.fromkeys(makers if disk_error else [], disk_error)
    if forks:
        refused[CLONE3] = errno.ENOSYS
    rules = [(load, 0, 0, 0)]
    for call, error in refused.items():
        rules += [(if_equal, 0, 1, call), (verdict, 0, 0, fail | error)]
    if forks:
        rules += [(if_equal, 0, 3, clone), (load, 0, 0, 16), (if_any_bit, 1, 0, clone_thread),
                  (verdict, 0, 0, fail | errno.EAGAIN)]
    rules.append((verdict, 0, 0, allow))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    program = struct.pack("HP", len(rules), ctypes.addressof(code))
    prctl, no_new_privileges, set_seccomp, by_filter = ctypes.CDLL(None).prctl, 38, 22, 2
    if prctl(no_new_privileges, 1, 0, 0, 0) or prctl(set_seccomp, by_filter, program, 0, 0):
        sys.exit("the system does not allow a seccomp filter")


class Faults:
    """The harness keeps a file for each fault that is at work on a machine."""

    def __init__(self, machine: str) -> None:
        self.folder = machine + "/faults/"

    def holds(self, name: str) -> bool:
        return os.path.exists(self.folder + name)

    def use_up(self, name: str) -> bool:
        try:
            os.unlink(self.folder + name)
        except OSError:
            return False
        return True

    def pass_on(self, data: bytes, at_line_start: bool) -> bool:
        """Returns whether the link survives."""
        if self.use_up("reply_lost"):
            sleep(MUTE_SECONDS)
            return False
        if at_line_start and self.holds("noisy_output"):
            data = b"Warning: locale not set\r\n~hf" + data
        cut = self.use_up("truncated_output")
        data = data[:len(data) // 2] if cut else data
        piece = len(data) // 4 + 1 if self.holds("split_output") else len(data)
        while data:
            data = data[os.write(1, data[:piece]):]
            sleep(0.001 if data else 0)
        return not cut

    def relay(self, owner: int) -> None:
        """Returns in a child, whose output this process passes on and may spoil."""
        reader, writer = os.pipe()
        child = os.fork()
        if not child:
            os.dup2(writer, 1)
            os.close(reader)
            os.close(writer)
            return
        os.close(writer)
        os.close(0)
        observer, last = Observer(owner), b"\n"
        while data := os.read(reader, 65536):
            try:
                alive = self.pass_on(data, last.endswith(b"\n"))
            except OSError:
                alive = False
            if not alive:
                os.kill(child, signal.SIGKILL)
                os.kill(os.getpid(), signal.SIGKILL)
            last = data
        status = os.waitpid(child, 0)[1]
        observer.line.close()
        os._exit(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status))


def enter(owner: int, machine_number: int, secret: tuple[str, str]) -> None:
    if len(sys.argv) > 3:
        # The runner takes no arguments, so this is a Slurm job's keeper or the step that calls it.
        os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
    machine = f"{FOLDER}/machine{machine_number}"
    os.chdir(machine)
    os.environ["TMPDIR"] = machine + "/kernels"
    os.environ["XDG_STATE_HOME"] = machine + "/state"
    os.environ[secret[0]] = secret[1]
    sys.path[0] = ""
    faults = Faults(machine)
    if faults.holds("unreachable"):
        os.kill(os.getpid(), signal.SIGKILL)
    if faults.holds("relay"):
        faults.relay(owner)
    disk_error = (errno.EROFS if faults.holds("read_only_disk")
                  else errno.ENOSPC if faults.holds("disk_full") else 0)
    if faults.holds("no_fork") or disk_error:
        forbid(faults.holds("no_fork"), disk_error)
    signal.signal(signal.SIGUSR1, exhaust_memory)
    observer = vars(builtins)["observer"] = Observer(owner)
    vars(os)["closerange"] = observer.close_others
    os.register_at_fork(after_in_child=observer.in_child, after_in_parent=observer.in_parent)
