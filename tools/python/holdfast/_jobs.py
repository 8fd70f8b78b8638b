"""Runs the user's functions, many at once, as if from the call that caused them."""
from __future__ import annotations

import asyncio
import contextvars
import functools
import inspect
import os
import threading
from concurrent.futures import Future
from typing import Any, Awaitable, Callable

Done = Callable[[Any, "BaseException | None"], None]


def start_thread(job: Callable[[], object]) -> threading.Thread:
    # A tool that never returns must not keep the program from exiting.
    thread = threading.Thread(target=job, name="holdfast", daemon=True)
    thread.start()
    return thread


class SpareLoop:
    """The one event loop for async functions whose caller has none."""

    def __init__(self) -> None:
        self.forget()
        os.register_at_fork(after_in_child=self.forget)

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    def get(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                start_thread(self._loop.run_forever)
            return self._loop


spare_loop = SpareLoop()


class Origin:
    """The context variables and the event loop of one call."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None) -> None:
        self._context = contextvars.copy_context()
        self._loop = loop
        self._tasks: set[Future[None]] = set()

    def twin(self) -> Origin:
        """The same origin, for jobs that `cancel` must spare."""
        return self._context.run(Origin, self._loop)

    def run(self, job: Callable[[], Any], done: Done) -> None:
        """Calls `job` in a thread, awaits what it returns if need be, and tells `done` once."""
        try:
            start_thread(functools.partial(self._context.copy().run, self._call, job, done))
        except RuntimeError as error:
            if threading.main_thread().is_alive():
                done(None, error)
            else:
                self._context.copy().run(self._call_at_exit, job, done)

    def cancel(self) -> None:
        """Threads can't be stopped; what they return is ignored."""
        for task in self._tasks.copy():
            task.cancel()

    def _call(self, job: Callable[[], Any], done: Done) -> None:
        try:
            value = job()
            if inspect.isawaitable(value):
                loop = self._loop if self._loop and self._loop.is_running() else spare_loop.get()
                # The task inherits this thread's context.
                task = asyncio.run_coroutine_threadsafe(self._await(value, done), loop)
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
                return
        except BaseException as error:
            done(None, error)
        else:
            done(value, None)

    def _call_at_exit(self, job: Callable[[], Any], done: Done) -> None:
        """Python 3.12 starts no thread at exit, when a backend object has kernels to close."""
        async def call() -> Any:
            return await value

        try:
            value = job()
            done(asyncio.run(call()) if inspect.isawaitable(value) else value, None)
        except Exception as error:
            done(None, error)

    @staticmethod
    async def _await(awaitable: Awaitable[Any], done: Done) -> None:
        try:
            value = await awaitable
        except BaseException as error:
            done(None, error)
            if isinstance(error, KeyboardInterrupt):
                raise
        else:
            done(value, None)
