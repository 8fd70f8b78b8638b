"""A tool call as a coroutine, so that the event loop runs on and calls overlap."""
from __future__ import annotations

import sys
from _thread import start_new_thread
from typing import Any, Callable

# Each call that is under way has a thread and a connection.
CALLS_AT_ONCE = 64


async def in_thread(job: Callable[[], Any]) -> Any:
    """Not in the loop's pool, which is small on a small machine and whose threads stay."""
    asyncio = sys.modules["asyncio"]
    loop = asyncio.get_running_loop()
    if not hasattr(loop, "_holdfast_calls"):
        loop._holdfast_calls = asyncio.Semaphore(CALLS_AT_ONCE)
    outcome = loop.create_future()

    def settle(finish: Any, value: Any) -> None:
        loop._holdfast_calls.release()
        if not outcome.done():
            finish(value)

    def work() -> None:
        try:
            ending = outcome.set_result, job()
        except Exception as error:
            ending = outcome.set_exception, error
        try:
            loop.call_soon_threadsafe(settle, *ending)
        except RuntimeError:
            # The loop has been closed, so nobody waits.
            pass

    await loop._holdfast_calls.acquire()
    try:
        start_new_thread(work, ())
    except RuntimeError as error:
        settle(outcome.set_exception, error)
    return await outcome
