"""Runs cells that use top-level `await`, on one event loop that lasts as long as the kernel."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .standard_library import StandardLibrary

with StandardLibrary():
    import asyncio
    from contextvars import copy_context

if TYPE_CHECKING:
    from types import CodeType

COROUTINE = 0x80
plain_run = asyncio.run
loop: Any = None


def nested_run(*arguments: Any, **options: Any) -> Any:
    """`asyncio.run` for a cell that also awaits: the kernel's loop stands still meanwhile."""
    if asyncio._get_running_loop() is not loop:
        return plain_run(*arguments, **options)
    task: Any = asyncio.current_task()
    asyncio.tasks._leave_task(loop, task)
    asyncio._set_running_loop(None)
    try:
        return plain_run(*arguments, **options)
    finally:
        asyncio.set_event_loop(loop)
        asyncio._set_running_loop(loop)
        asyncio.tasks._enter_task(loop, task)


async def evaluate(parts: list[CodeType], namespace: dict[str, Any]) -> tuple[Any, Any, Any]:
    """The value, the exception and the task's context variables.

    Raised through the loop, the exception would gather the loop's frames.
    """
    value = None
    try:
        for part in parts:
            value = eval(part, namespace)
            if part.co_flags & COROUTINE:
                value = await value
    except BaseException as failure:
        return None, failure, copy_context()
    return value, None, copy_context()


def kernel_loop() -> Any:
    try:
        from . import event_loop
    except ImportError:
        # Its pack is left out only where there is one cell.
        return asyncio.new_event_loop()
    event_loop.adapt_asyncio(asyncio)
    return event_loop.current()


def run_parts(parts: list[CodeType], namespace: dict[str, Any]) -> object:
    global loop
    loop = kernel_loop()
    asyncio.set_event_loop(loop)
    task = loop.create_task(evaluate(parts, namespace))
    if asyncio.run is plain_run:
        asyncio.run = nested_run
    stop = None
    try:
        loop.run_until_complete(task)
    except BaseException as error:
        stop = error
    finally:
        if asyncio.run is nested_run:
            asyncio.run = plain_run
    if stop:
        # Cancelling runs the cell's `finally` blocks, and shows where it was waiting.
        task.cancel()
        loop.run_until_complete(task)
    value, failure, context = task.result()
    # The task had a copy. Settings such as `decimal`'s have to outlast it.
    for variable, setting in context.items():
        variable.set(setting)
    if stop:
        raise stop.with_traceback(failure and failure.__traceback__)
    if failure is not None:
        raise failure
    return value
