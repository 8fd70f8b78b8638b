"""Runs cells in a `__main__` of their own, and reports to the supervisor."""
from __future__ import annotations

import builtins
import sys
from _ast import Constant, Expr, Expression, PyCF_ONLY_AST
from os import _exit, close, getpid
from sys import getrecursionlimit, setrecursionlimit
from time import monotonic
from typing import TYPE_CHECKING, Any

from ..common import loader, origin
from ..common.descriptors import Descriptor, set_aside, write_all
from ..common.libc import unbuffer_stdout
from ..common.messages import ENDING_SECONDS, pack, receive
from . import context, features, signals, sources
from .streams import Streams

if TYPE_CHECKING:
    from ..common.codec import Json
    from ..common.messages import Message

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
RICH_METHODS = ["_ipython_display_"] + [
    f"_repr_{kind}_" for kind in "png html jpeg svg markdown latex json mimebundle".split()]


def clip(text: str) -> Message:
    data = str.encode(text, "utf-8", "backslashreplace")
    gap = len(data) - HEAD_BYTES - TAIL_BYTES
    return (data[:HEAD_BYTES], gap, data[-TAIL_BYTES:]) if gap > 0 else (data,)


def gives_value(last: Any, code: str) -> bool:
    """Whether the final statement is an expression with no semicolon after it."""
    if not isinstance(last, Expr):
        return False
    return ";" not in code or not code.encode().splitlines()[
        (last.end_lineno or 1) - 1][last.end_col_offset:].lstrip().startswith(b";")


def put_futures_first(body: list[Any]) -> None:
    """A notebook takes `from __future__` anywhere in a cell. A docstring keeps its place."""
    start = sum(isinstance(first, Expr) and isinstance(first.value, Constant)
                and isinstance(first.value.value, str) for first in body[:1])
    body[start:] = sorted(body[start:],
                          key=lambda each: str(getattr(each, "module", "")) != "__future__")


def display(*objects: object, raw: bool = False, **options: object) -> object:
    """Adds objects to the cell's `displays`. With `raw`, each is a MIME bundle already."""
    if options.get("display_id") or options.get("clear"):
        from .live_displays import display
        return display(objects, raw, options)
    from .displays import show
    for each in objects:
        show(each, raw)
    return None


def start_checkpoints(setting: Json | None) -> None:
    if setting and context.checkpoints:
        context.checkpoints.configure(setting)
    elif setting and origin.incarnation and "worker.checkpointing" in loader.sources:
        from .checkpointing import Checkpointing
        context.checkpoints = Checkpointing(setting, features.cell_count)


class Worker:
    def __init__(self, fds: list[int], address: str, directory: str) -> None:
        self.pid = getpid()
        context.address, context.directory = address, directory
        self.orders, self.reports, self.begun = [Descriptor(set_aside(fd)) for fd in fds[:3]]
        self.streams = Streams(*fds[3:5])
        signals.install(set_aside(fds[5]))
        for fd in fds:
            close(fd)
        unbuffer_stdout()
        self.buffer = bytearray()
        self.flags = ALLOW_TOP_LEVEL_AWAIT
        # The old `__main__` holds the frames that called us.
        self.old_main = sys.modules["__main__"]
        self.main = sys.modules["__main__"] = type(sys)("__main__")
        self.namespace = vars(self.main)
        self.namespace.update(__builtins__=builtins, __loader__=self.old_main.__loader__)
        vars(builtins)["display"] = display
        sys.argv = [""]
        sys.path[:] = [""] + [entry for entry in loader.cell_path if entry]
        context.namespace, context.execute = self.namespace, self.execute
        features.install()

    def serve(self) -> float:
        """Runs cells until it is told to end. Returns the time at which it will be killed."""
        deadline = None
        try:
            deadline = self.take_orders()
            signals.leaving = True
        except KeyboardInterrupt:
            # SIGTERM can strike anywhere, also where `take_orders` is handling an error.
            pass
        if not signals.leaving:
            _exit(1)
        return deadline or monotonic() + ENDING_SECONDS

    def finish(self, deadline: float, owns_alarm: bool) -> None:
        threading = sys.modules.get("threading")
        try:
            if context.checkpoints:
                context.checkpoints.finish()
            self.streams.restore()
            threads = [thread.name for thread in threading.enumerate()[1:]] if threading else []
            self.send(self.reports, pack("leaving", list(map(str, threads))))
        except Exception as error:
            signals.complain(error)
        from .shutdown import finish
        finish(self.namespace, deadline, owns_alarm)

    def take_orders(self) -> float | None:
        """Exits if a hook that a cell left behind makes every attempt fail."""
        report = b""
        failures = 0
        while not signals.leaving:
            try:
                if report:
                    self.send(self.reports, report, failures > 0 or not self.orders.is_intact())
                    report, failures = b"", 0
                # While the report is on its way, undo what would cripple the next cell.
                self.streams.restore()
                signals.restore()
                orders = None if self.buffer else self.orders.fd
                if context.checkpoints:
                    context.checkpoints.between_cells(orders)
                features.between_cells(orders)
                verb, *order = receive(self.orders.fd, self.buffer)
                if verb == "exit":
                    return float(order[0])
                if verb == "pack":
                    loader.sources.update(order[0])
                    continue
                if verb == "operation":
                    start_checkpoints(order[1].get("checkpoint"))
                    from .operation import perform
                    perform(lambda message: self.send(self.reports, message), *order)
                    continue
                report = pack("done", order[0], "error", "the cell broke the runner's bookkeeping")
                report = self.run(*order)
            except BaseException as error:
                failures += 1
                if failures >= ATTEMPTS:
                    _exit(1)
                if isinstance(error, (EOFError, OSError)) and not report:
                    self.reconnect()
                elif not signals.leaving:
                    signals.complain(error)
        return None

    def reconnect(self) -> None:
        """Replaces pipes that a cell has closed. Exits if the supervisor is gone."""
        try:
            connection = context.connect()
            self.orders = Descriptor(set_aside(connection.reader))
            self.reports = self.begun = Descriptor(set_aside(connection.writer))
            connection.close()
            self.buffer.clear()
            write_all(self.reports.fd, pack("worker"))
            for output in self.streams.outputs:
                output.reconnect()
        except OSError:
            _exit(1)

    def send(self, pipe: Descriptor, message: bytes, afresh: bool = False) -> None:
        if afresh or not pipe.is_intact():
            self.reconnect()
            pipe = self.reports
        write_all(pipe.fd, message)

    def run(self, count: int, code: str, terms: Json) -> bytes:
        """Returns the report."""
        start_checkpoints(terms.get("checkpoint"))
        if terms.get("cwd") or terms.get("caller_cwd") or terms.get("env"):
            from .workspace import prepare
            if problem := prepare(terms):
                return pack("done", count, "unstarted", problem)
        script = terms.get("script")
        status, error = "success", ""
        value: Message = ()
        traceback: Message = ()
        try:
            try:
                features.offer_tools(count, terms.get("tools"), terms.get("tools_module"))
                signals.in_cell = context.mid_cell = True
                self.send(self.begun, pack("begun", count))
                if script:
                    from .script import AsScript
                    with AsScript(script, self.namespace):
                        value = self.evaluate(code, script["path"])
                else:
                    value = self.evaluate(code, f"<cell {count}>")
            finally:
                signals.in_cell = False
                if getrecursionlimit() < LEAST_RECURSION_LIMIT:
                    setrecursionlimit(LEAST_RECURSION_LIMIT)
        except BaseException as failure:
            from .tracebacks import describe, exit_code
            code_of_exit = exit_code(failure)
            if code_of_exit and not signals.leaving:
                status = "error"
                error, text = describe(failure)
                traceback = clip(text)
            self.leave_if_forked(code_of_exit, traceback)
        self.leave_if_forked(0, ())
        self.streams.flush()
        if context.checkpoints:
            context.checkpoints.end_cell(count)
        return pack("done", count, status, error, value, traceback)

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
            features.run_steps(context.before_cell)
            return self.present(self.execute(code, name))
        finally:
            if context.plotting and getpid() == self.pid:
                from .displays import show_figures
                show_figures()
            features.run_steps(context.after_cell)

    def execute(self, code: str, name: str) -> object:
        """Returns the value of the final expression."""
        sources.remember(name, code)
        tree: Any = features.parse(code, name, self.flags | PyCF_ONLY_AST)
        if context.rewrite:
            context.rewrite(tree)
        last = tree.body.pop() if tree.body and gives_value(tree.body[-1], code) else None
        if "__future__" in code:
            put_futures_first(tree.body)
        parts = [compile(tree, name, "exec", self.flags, True)] if tree.body else []
        if last:
            parts.append(compile(Expression(last.value), name, "eval", self.flags, True))
        flags = 0
        for part in parts:
            flags |= part.co_flags
            sources.keep_if_defining(name, part)
        self.flags |= flags & FUTURE_ANNOTATIONS
        if flags & COROUTINE:
            from .top_level_await import run_parts
            return run_parts(parts, self.namespace)
        value = None
        for part in parts:
            value = eval(part, self.namespace)
        return value

    def present(self, value: object) -> Message:
        if value is None:
            return ()
        context.value = value
        if context.formatting or type(value) not in PLAIN_TYPES and (context.plotting or any(
                hasattr(type(value), method) for method in RICH_METHODS)):
            from .displays import show
            show(value, only_rich=True)
        return clip(repr(value))
