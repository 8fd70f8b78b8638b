"""The main process of a machine that Holdfast made: `python -c KEEPER IDLE`.

IDLE is whole seconds, or `never`. The variable HOLDFAST_KEEPER names an abstract socket, and every
command on the machine must have it too: runner/common/keeper_link.py is the other end. A kernel
starts only once the keeper has counted it, so the machine never leaves under one.

The exit code is 0 if the machine left because it was idle, and 143 if it was told to end.
"""
import sys

# With `-c`, a user's file in the working directory could stand in for a standard module.
sys.path[:] = filter(None, sys.path)

import os  # noqa: E402
import selectors  # noqa: E402
import signal  # noqa: E402
import socket  # noqa: E402
from time import monotonic  # noqa: E402
from typing import Dict  # noqa: E402

VARIABLE = "HOLDFAST_KEEPER"
NEVER = float("inf")
# The wait for the first kernel is the idle limit, but at least this, and this if there is none.
LEAST_FIRST_WAIT = 30.0
FIRST_WAIT_WITHOUT_LIMIT = 3600.0
# After a kernel's end, its host may still be reading why.
LINGER_SECONDS = 1.0
# A checkpoint that is still being saved holds the machine for at most this long.
SAVING_SECONDS = 600.0
SAVING_CHECK_SECONDS = 0.05
LONGEST_SLEEP = 3600.0


class Kernel:
    """What one connection has told."""

    def __init__(self) -> None:
        self.unread = b""
        # 0 until the kernel has started.
        self.supervisor = 0
        self.was_idle = False


class Keeper:
    """To watch more, register a function without arguments with `selector`."""

    def __init__(self, name: str, idle: str) -> None:
        self.name = name
        self.limit = NEVER if idle == "never" else float(idle)
        self.kernels: Dict[socket.socket, Kernel] = {}
        self.ending = False
        # The machine stays until `stay_until`, and for the idle limit after `needed_at`.
        self.needed_at = -NEVER
        self.stay_until = monotonic() + (FIRST_WAIT_WITHOUT_LIMIT if self.limit == NEVER
                                         else max(self.limit, LEAST_FIRST_WAIT))
        self.selector = selectors.DefaultSelector()
        self.signals, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        self.selector.register(self.signals, selectors.EVENT_READ, self.read_signals)
        self.catch(signal.SIGCHLD, signal.SIGTERM, signal.SIGINT)
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind("\0" + name)
        self.listener.listen(128)
        self.selector.register(self.listener, selectors.EVENT_READ, self.admit)

    def catch(self, *numbers: int) -> None:
        """Has these signals go to `on_signal`."""
        for number in numbers:
            signal.signal(number, lambda *_: None)

    def run(self) -> int:
        """Returns the exit code, once no kernel is left and their checkpoints are saved."""
        while True:
            wait = self.leave_at() - monotonic()
            if wait <= 0 and (wait < -SAVING_SECONDS or not self.is_saving()):
                return 128 + signal.SIGTERM if self.ending else 0
            for key, _ in self.selector.select(
                    min(wait, LONGEST_SLEEP) if wait > 0 else SAVING_CHECK_SECONDS):
                key.data()

    def leave_at(self) -> float:
        if self.kernels:
            return NEVER
        if self.ending or self.needed_at == -NEVER:
            return self.stay_until
        return max(self.stay_until, self.needed_at + self.limit)

    def is_saving(self) -> bool:
        """A saver outlives its kernel. The variable tells ours from another machine's."""
        mark = os.fsencode(f"{VARIABLE}={self.name}")
        for pid in filter(str.isdigit, os.listdir("/proc")):
            try:
                with open(f"/proc/{pid}/comm", "rb") as name:
                    if name.read() == b"holdfast-saver\n":
                        with open(f"/proc/{pid}/environ", "rb") as variables:
                            if mark in variables.read().split(b"\0"):
                                return True
            except OSError:
                pass
        return False

    def read_signals(self) -> None:
        for number in set(os.read(self.signals, 4096)):
            self.on_signal(number)

    def on_signal(self, number: int) -> None:
        if number != signal.SIGCHLD:
            return self.end()
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            pass

    def end(self) -> None:
        """Has every kernel end in order, and admits no more."""
        if not self.ending:
            self.ending, self.stay_until = True, monotonic()
            for connection, kernel in self.kernels.items():
                try:
                    # This tells the machine's end from any other SIGTERM.
                    connection.send(b"!")
                except OSError:
                    pass
                self.terminate(kernel)

    def terminate(self, kernel: Kernel) -> None:
        try:
            if kernel.supervisor > 0:
                os.kill(kernel.supervisor, signal.SIGTERM)
        except OSError:
            pass

    def admit(self) -> None:
        connection = self.listener.accept()[0]
        try:
            # Anybody on a shared node can reach an abstract socket.
            peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            if self.ending or memoryview(peer).cast("I")[1] not in (0, os.geteuid()):
                return connection.close()
            connection.send(b".")
        except OSError:
            return connection.close()
        self.kernels[connection] = Kernel()
        self.selector.register(connection, selectors.EVENT_READ, lambda: self.read(connection))

    def read(self, connection: socket.socket) -> None:
        kernel = self.kernels[connection]
        try:
            data = connection.recv(4096)
        except OSError:
            data = b""
        *lines, kernel.unread = (kernel.unread + data).split(b"\n")
        for line in lines:
            try:
                self.on_line(kernel, *line.decode().split(" ", 1))
            except (ValueError, TypeError):
                pass
        if not data:
            self.selector.unregister(connection)
            connection.close()
            self.on_end(self.kernels.pop(connection))

    def on_line(self, kernel: Kernel, word: str, value: str) -> None:
        if word == "pid":
            kernel.supervisor = int(value)
            if self.ending:
                self.terminate(kernel)
        elif word == "limit":
            self.limit = NEVER if value == "None" else float(value)
        elif word == "end":
            kernel.was_idle = value == "idle"

    def on_end(self, kernel: Kernel) -> None:
        now = monotonic()
        if self.ending:
            self.stay_until = now
        elif not kernel.supervisor:
            self.stay_until = max(self.stay_until, now + LINGER_SECONDS)
        else:
            self.stay_until = now + LINGER_SECONDS
            if not kernel.was_idle:
                # The next cell after a crash or a timeout expects to find its files.
                self.needed_at = now


if __name__ == "__main__":
    sys.exit(Keeper(os.environ[VARIABLE], sys.argv[1]).run())
