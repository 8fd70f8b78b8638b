"""The session for asyncio. It differs from `Session` only in how it waits."""
from __future__ import annotations

import asyncio
from typing import Any, Callable, Generator, Literal, TypeVar

from ._connection import Call
from ._fork import PendingFork
from ._host import OnOutput
from ._operations import AnyPath, Completions, Loaded, Saved, Transferred, Variables, host_path
from ._result import Result, read_result
from ._session import BaseSession, Time, Tools

Self = TypeVar("Self", bound="AsyncSession")


class AsyncSession(BaseSession):
    """`Session` for asyncio. Cancelling `execute` asks the cell to stop."""

    _fork: PendingFork | None = None

    def __await__(self: Self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self: Self) -> Self:
        try:
            await self._await_fork()
        except asyncio.CancelledError:
            self._stop_fork()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def _loop(self) -> asyncio.AbstractEventLoop:
        return asyncio.get_running_loop()

    async def _await_fork(self) -> None:
        if self._fork and self.forked is None:
            self.forked = await self._fork.result()

    def _stop_fork(self) -> None:
        if self._fork:
            self._fork.stop()

    async def _ask(self, make: Callable[[Any], Call], on_output: OnOutput | None = None) -> Any:
        await self._await_fork()
        return await self._host._ask_async(make, on_output)

    def child(self: Self, name: str | None = None, *, tools: Tools | None = None,
              fork: bool = False) -> Self:
        """As `Session.child`. Awaiting the child waits for its fork, as its calls do."""
        child = self._child(name, tools)
        if fork:
            child._fork = PendingFork(self._host, child._operation("fork", {}))
        return child

    async def execute(self, code: str, *, reset: bool = False, timeout: Time | None = None,
                      tools: Tools | None = None, on_output: OnOutput | None = None,
                      wait: Time | None = None, max_tool_calls: int | None = None,
                      on_timeout: Literal["kill", "interrupt"] | None = None,
                      on_unreachable: Literal["abandon", "keep"] | None = None) -> Result:
        """As `Session.execute`; `on_output` may be async."""
        cell = self._cell(tools, code=code, reset=reset, timeout=timeout, wait=wait,
                          stream=on_output is not None, max_tool_calls=max_tool_calls,
                          on_timeout=on_timeout, on_unreachable=on_unreachable)
        return read_result(await self._ask(cell, on_output))

    async def wait(self, timeout: Time | None = None) -> Result:
        """As `Session.wait`. Cancelling it leaves the cell running."""
        call = self._call("wait", wait=timeout, render=True)
        return read_result(await self._ask(call))

    async def interrupt(self, force: bool = False) -> bool:
        """As `Session.interrupt`."""
        answer = await self._host._ask_async(self._call("interrupt", force=force))
        return bool(answer["interrupted"])

    async def close(self) -> int:
        """As `Session.close`."""
        self._stop_fork()
        return self._closed(await self._host._ask_async(self._call("close", backend=None)))

    async def upload(self, src: AnyPath, dst: AnyPath | None = None, *,
                     overwrite: bool = False) -> Transferred:
        """As `Session.upload`. Cancelling it stops the transfer."""
        return Transferred(await self._ask(self._upload(src, dst, overwrite)))

    async def download(self, src: AnyPath, dst: AnyPath | None = None, *,
                       overwrite: bool = False) -> Transferred:
        """As `Session.download`. Cancelling it stops the transfer."""
        return Transferred(await self._ask(self._download(src, dst, overwrite)))

    async def set(self, name: str, value: Any) -> None:
        """As `Session.set`."""
        await self._ask(self._operation("set", {"name": name, "value": value}))

    async def get(self, name: str) -> Any:
        """As `Session.get`."""
        return (await self._ask(self._operation("get", {"name": name})))["value"]

    async def variables(self) -> Variables:
        """As `Session.variables`."""
        return Variables(await self._ask(self._operation("variables", {})))

    async def complete(self, code: str, cursor: int | None = None) -> Completions:
        """As `Session.complete`."""
        call = self._operation("complete", {"code": code, "cursor": cursor})
        return Completions(await self._ask(call))

    async def save(self, path: AnyPath) -> Saved:
        """As `Session.save`. Cancelling it leaves a whole file or none."""
        return Saved(await self._ask(self._operation("save", {"to": host_path(path)})))

    async def restore(self, path: AnyPath) -> Loaded:
        """As `Session.restore`."""
        return Loaded(await self._ask(self._operation("restore", {"from": host_path(path)})))
