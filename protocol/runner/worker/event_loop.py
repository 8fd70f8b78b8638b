"""The kernel's event loop. It runs between cells, and in a cell that awaits.

In any other cell it is the current loop but does not run. So `asyncio.run`, and libraries that
refuse to work inside a running loop, behave as in a script.
"""
from __future__ import annotations

import sys
from _signal import SIG_DFL, SIGWINCH, getsignal  # type: ignore[import]
from _thread import RLock, get_ident  # type: ignore[attr-defined]
from os import getpid, register_at_fork
from select import POLLIN, poll
from typing import Any

from . import signals

# At the kernel's end, cancelled tasks get this long for their `finally` blocks.
CANCEL_SECONDS = 1.0

asyncio: Any = None
loop_type: Any = None
loop: Any = None
main_thread = 0
# Held while the loop runs between cells.
turn = RLock()
between_cells = False
# Loops whose descriptors are no longer ours to close: a cell closed them, or this is a fork.
retired: list[Any] = []


class KernelLoop:
    """Mixed into asyncio's loop. A script may hand its loop to a thread, and so may a cell."""

    def run_forever(self: Any) -> None:
        self.yield_to_thread()
        asyncio.SelectorEventLoop.run_forever(self)

    def run_until_complete(self: Any, future: Any) -> Any:
        self.yield_to_thread()
        return asyncio.SelectorEventLoop.run_until_complete(self, future)

    def yield_to_thread(self: Any) -> None:
        global loop
        if self is loop and get_ident() != main_thread and not (
                self.is_running() and not between_cells):
            loop = None
            stop = self.call_soon_threadsafe(self.stop)
            with turn:
                stop.cancel()

    def __del__(self: Any) -> None:
        """Nobody forgot to close this loop, so it ends without a warning."""
        if not self.is_running():
            self.close()


def current() -> Any:
    global loop
    if loop is None or loop.is_closed():
        loop = loop_type()
    return loop


def thread_state() -> Any:
    """Where asyncio keeps the current loop. Its public way to ask makes one, or warns."""
    return getattr(asyncio.events._event_loop_policy, "_local", None)


def make_current() -> None:
    """`asyncio.run` leaves no current loop behind. One that a cell has set stays."""
    chosen = getattr(thread_state(), "_loop", None)
    if chosen is None or chosen.is_closed() or chosen in retired:
        asyncio.set_event_loop(current())


def retire() -> None:
    global loop
    retired.append(loop)
    loop = None


def after_fork() -> None:
    """A child would share the loop's descriptors, so it starts as in a script: without one."""
    state = thread_state()
    if loop and getattr(state, "_loop", None) is loop:
        vars(state).clear()
    retire()


def can_stand_in() -> bool:
    """Whether the kernel's loop may be used where asyncio wants a running one."""
    return (asyncio._get_running_loop() is None and get_ident() == main_thread
            and getpid() == signals.worker)


def adapt_asyncio(module: Any) -> None:
    global asyncio, loop_type, main_thread
    if module is asyncio:
        return
    plain_create_task, plain_all_tasks = module.create_task, module.all_tasks
    plain_get_running_loop = module.get_running_loop
    # Modules of asyncio have imported these, and a cell's namesakes could stand in for ours.
    wraps, main_thread = module.tasks.functools.wraps, module.events.threading.main_thread().ident
    asyncio, loop_type = module, type("KernelLoop", (KernelLoop, module.SelectorEventLoop), {})

    def create_task(coro: Any, **options: Any) -> Any:
        return (current().create_task if can_stand_in() else plain_create_task)(coro, **options)

    def all_tasks(loop: Any = None) -> Any:
        return plain_all_tasks(current() if loop is None and can_stand_in() else loop)

    def get_running_loop() -> Any:
        caller = sys._getframe(1)
        # Code that is ready for the RuntimeError is asking whether `asyncio.run` would work.
        if (caller.f_code.co_name == "<module>" and caller.f_globals.get("__name__") == "__main__"
                and "RuntimeError" not in caller.f_code.co_names and can_stand_in()):
            return current()
        return plain_get_running_loop()

    module.create_task = wraps(plain_create_task)(create_task)
    module.all_tasks = wraps(plain_all_tasks)(all_tasks)
    module.get_running_loop = wraps(plain_get_running_loop)(get_running_loop)
    register_at_fork(after_in_child=after_fork)
    if can_stand_in():
        make_current()


def on_stop_task(_: int, frame: Any) -> None:
    """The supervisor sends this signal when an interrupt or the end has to wait for a task."""
    while between_cells and frame:
        if frame.f_code is asyncio.Handle._run.__code__:
            raise KeyboardInterrupt
        frame = frame.f_back


def cancel_tasks() -> None:
    if loop and not loop.is_closed() and not loop.is_running():
        if tasks := asyncio.all_tasks(loop):
            for task in tasks:
                task.cancel()
            loop.run_until_complete(asyncio.wait(tasks, timeout=CANCEL_SECONDS))


def has_work(idle: Any, orders: int) -> bool:
    """Waits for work or an order. Starting a loop that has nothing to do would slow each cell."""
    if idle._ready or idle._scheduled or idle._stopping or not hasattr(idle._selector, "fileno"):
        return True
    poller = poll()
    for fd in orders, idle._selector.fileno():
        poller.register(fd, POLLIN)
    return any(fd != orders for fd, _ in poller.poll())


def take_turn(running: Any, orders: int) -> None:
    global between_cells
    from . import shutdown
    shutdown.cancel_tasks = cancel_tasks
    if getsignal(SIGWINCH) == SIG_DFL:
        signals.handle_unguarded(SIGWINCH, on_stop_task)
    running.add_reader(orders, running.stop)
    try:
        between_cells = True
        running.run_forever()
    except (KeyboardInterrupt, SystemExit) as error:
        # asyncio lets these two out of a task. They end that task, and not the kernel.
        if not signals.leaving:
            signals.complain(error)
    finally:
        between_cells = False
        running.remove_reader(orders)


def run_until_readable(orders: int) -> None:
    make_current()
    poller = poll()
    poller.register(orders, POLLIN)
    while not signals.leaving and (mine := loop) and not (mine.is_closed() or mine.is_running()):
        try:
            if not has_work(mine, orders):
                return
            with turn:
                if mine is loop:
                    take_turn(mine, orders)
        except (OSError, ValueError):
            retire()
            make_current()
        if poller.poll(0):
            return
