"""Runs cells in a `__main__` of their own, and reports to the supervisor."""
from __future__ import annotations

import builtins
import sys
from _ast import Expr, Expression, PyCF_ONLY_AST
from os import _exit, close, getpid
from sys import getrecursionlimit, setrecursionlimit
from typing import TYPE_CHECKING, Any

from . import imports, signals, sources
from .channel import Descriptor, connect, pack, receive, write_all
from .launch import set_aside
from .libc import unbuffer_stdout
from .loader import cell_path
from .streams import Streams

if TYPE_CHECKING:
    from .channel import Message
    from .directory import Directory

ALLOW_TOP_LEVEL_AWAIT = 0x2000
FUTURE_ANNOTATIONS = 0x1000000
COROUTINE = 0x80
# What the supervisor keeps of a text; the middle need not be sent to it.
HEAD_BYTES = 4_000_000
TAIL_BYTES = 1_000_000
# Enough for the runner's own work.
LEAST_RECURSION_LIMIT = 100
ATTEMPTS = 100
PLAIN_TYPES = (str, int, float, bool, list, dict, tuple)


def clip(text: str) -> Message:
    data = str.encode(text, "utf-8", "backslashreplace")
    gap = len(data) - HEAD_BYTES - TAIL_BYTES
    return (data[:HEAD_BYTES], gap, data[-TAIL_BYTES:]) if gap > 0 else (data,)


def display(*objects: object, raw: bool = False, **_: object) -> None:
    """Adds objects to the cell's `displays`. With `raw`, each is a MIME bundle already."""
    from .displays import show
    for each in objects:
        show(each, raw)


class Worker:
    def __init__(self, fds: list[int], directory: Directory) -> None:
        self.pid = getpid()
        self.address = imports.address = directory.address
        imports.directory = directory.path
        self.orders, self.reports, self.begun = [Descriptor(set_aside(fd)) for fd in fds[:3]]
        self.streams = Streams(*fds[3:])
        for fd in fds:
            close(fd)
        unbuffer_stdout()
        self.buffer = bytearray()
        self.flags = ALLOW_TOP_LEVEL_AWAIT
        signals.install()
        # The old `__main__` holds the frames that called us.
        self.old_main = sys.modules["__main__"]
        self.main = sys.modules["__main__"] = type(sys)("__main__")
        self.namespace = vars(self.main)
        self.namespace.update(__builtins__=builtins, __loader__=self.old_main.__loader__)
        vars(builtins)["display"] = display
        sys.argv = [""]
        sys.path[:] = [""] + [entry for entry in cell_path if entry]
        imports.install()

    def serve(self) -> None:
        """Returns only if a hook that a cell left behind makes every attempt fail."""
        report = b""
        failures = 0
        while failures < ATTEMPTS:
            try:
                if report:
                    self.send(self.reports, report, failures > 0 or not self.orders.is_intact())
                    report, failures = b"", 0
                # While the report is on its way, undo what would cripple the next cell.
                self.streams.restore()
                signals.restore()
                order = receive(self.orders.fd, self.buffer)
                report = pack("done", order[0], "the cell broke the runner's bookkeeping", (), ())
                report = self.run(*order)
            except BaseException as error:
                failures += 1
                if isinstance(error, (EOFError, OSError)) and not report:
                    self.reconnect()
                else:
                    signals.complain(error)

    def reconnect(self) -> None:
        """Replaces pipes that a cell has closed. Exits if the supervisor is gone."""
        try:
            connection = connect(self.address)
            self.orders = self.reports = self.begun = Descriptor(set_aside(connection.fileno()))
            connection.close()
            self.buffer.clear()
            write_all(self.reports.fd, pack("worker"))
            for output in self.streams.outputs:
                output.reconnect()
        except (OSError, IndexError):
            _exit(1)

    def send(self, pipe: Descriptor, message: bytes, afresh: bool = False) -> None:
        if afresh or not pipe.is_intact():
            self.reconnect()
            pipe = self.reports
        write_all(pipe.fd, message)

    def run(self, count: int, code: str, tools: Any, tools_module: str | None) -> bytes:
        """Returns the report."""
        error = None
        value: Message = ()
        traceback: Message = ()
        try:
            try:
                imports.offer_tools(count, tools, tools_module)
                signals.in_cell = True
                self.send(self.begun, pack("begun", count))
                value = self.evaluate(code, f"<cell {count}>")
            finally:
                signals.in_cell = False
                if getrecursionlimit() < LEAST_RECURSION_LIMIT:
                    setrecursionlimit(LEAST_RECURSION_LIMIT)
        except BaseException as failure:
            from .failures import describe, exit_code
            code_of_exit = exit_code(failure)
            if code_of_exit:
                error, text = describe(failure)
                traceback = clip(text)
            self.leave_if_forked(code_of_exit, traceback)
        self.leave_if_forked(0, ())
        self.streams.flush()
        return pack("done", count, error, value, traceback)

    def leave_if_forked(self, code: int, traceback: Message) -> None:
        """A child of `os.fork()` that reaches the end of the cell ends as it would in a script."""
        if getpid() != self.pid:
            try:
                self.streams.flush()
                if traceback and code == 1:
                    write_all(2, traceback[0])
            finally:
                _exit(code)

    def evaluate(self, code: str, name: str) -> Message:
        try:
            return self.present(self.execute(code, name))
        finally:
            if imports.plotting and getpid() == self.pid:
                from .displays import show_figures
                show_figures()

    def execute(self, code: str, name: str) -> object:
        """Returns the value of the final expression."""
        sources.remember(name, code)
        tree: Any = compile(code, name, "exec", self.flags | PyCF_ONLY_AST, True)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], Expr) else None
        parts = [compile(tree, name, "exec", self.flags, True)] if tree.body else []
        if last:
            parts.append(compile(Expression(last.value), name, "eval", self.flags, True))
        flags = 0
        for part in parts:
            flags |= part.co_flags
            sources.keep_if_defining(name, part)
        self.flags |= flags & FUTURE_ANNOTATIONS
        if flags & COROUTINE:
            from .awaiting import run_parts
            return run_parts(parts, self.namespace)
        value = None
        for part in parts:
            value = eval(part, self.namespace)
        return value

    def present(self, value: object) -> Message:
        if value is None:
            return ()
        if type(value) not in PLAIN_TYPES and (imports.plotting or any(
                hasattr(type(value), f"_repr_{kind}_") for kind in imports.RICH_KINDS)):
            from .displays import show
            show(value, only_rich=True)
        return clip(repr(value))
