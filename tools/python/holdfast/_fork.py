"""The copy with which a forked `AsyncSession` begins."""
from __future__ import annotations

import asyncio
import concurrent.futures
from typing import Any, Callable

from ._connection import Call
from ._host import Host
from ._operations import Loaded


class PendingFork:
    """It is sent at once, so that it keeps its place among the parent's calls, awaited or not."""

    def __init__(self, host: Host, make: Callable[[Any], Call]) -> None:
        self._outcome: concurrent.futures.Future[Any] = concurrent.futures.Future()
        # A waiter that is cancelled must not cancel it for the others.
        self._outcome.set_running_or_notify_cancel()
        self._call = make(self._outcome.set_result)
        host._send(self._call)

    async def result(self) -> Loaded:
        outcome = await asyncio.wrap_future(self._outcome)
        if isinstance(outcome, Exception):
            raise outcome
        return Loaded(outcome)

    def stop(self) -> None:
        if self._call.connection and not self._outcome.done():
            self._call.connection.abandon(self._call)
