"""Sessions, for threads and for asyncio. They differ only in how they wait."""
from __future__ import annotations

import asyncio
import copy
import inspect
import os
import uuid
from typing import Any, Callable, Iterable, Literal, TypeVar, Union

from ._backends import Backend, address_of
from ._connection import Call, Owner
from ._host import Host, OnOutput, shared_host
from ._jobs import Origin
from ._process import log
from ._result import Result, read_result
from ._tools import Tool, as_tools

Tools = Iterable[Union[Tool, Callable[..., Any]]]
Self = TypeVar("Self", bound="BaseSession")


class BaseSession:
    def __init__(self, name: str | None = None, *, backend: str | Backend | None = None,
                 tools: Tools | None = None, python: str | os.PathLike[str] | None = None,
                 cwd: str | os.PathLike[str] | None = None, host: Host | None = None) -> None:
        """Nothing starts before the first cell. Without `name`, the session gets a new one."""
        self._owner = Owner(uuid.uuid4().hex if name is None else name, None, address_of(backend))
        self._machine = None if isinstance(backend, str) else backend
        self._tools = as_tools(tools)
        self._place = {"python": python and os.fspath(python), "cwd": cwd and os.fspath(cwd)}
        self._host = host or shared_host

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {' '.join(filter(None, self._owner))}>"

    @property
    def name(self) -> str:
        return self._owner.child or self._owner.session

    def child(self: Self, name: str | None = None, *, tools: Tools | None = None) -> Self:
        """A kernel of its own on the same backend, which is closed with this session."""
        if self._owner.child is not None:
            raise ValueError("a child has no children; make another child of its session")
        child = copy.copy(self)
        child._owner = self._owner._replace(child=uuid.uuid4().hex if name is None else name)
        if tools is not None:
            child._tools = as_tools(tools)
        return child

    def _loop(self) -> asyncio.AbstractEventLoop | None:
        return None

    def _call(self, method: str, offered: Iterable[Tool] = (),
              **params: Any) -> Callable[[Any], Call]:
        given = {key: value for key, value in {**self._owner._asdict(), **params}.items()
                 if value is not None}
        return lambda tell: Call(method, given, tell, Origin(self._loop()), self._owner,
                                 self._machine, {tool.name: tool for tool in offered})

    def _cell(self, tools: Tools | None, **params: Any) -> Callable[[Any], Call]:
        offered = self._tools if tools is None else as_tools(tools)
        listed = None if offered is None else [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in offered]
        return self._call("execute", offered or (), tools=listed, **self._place, **params)

    def _closed(self, answer: dict[str, Any]) -> int:
        for problem in answer.get("problems", ()):
            log.warning("closing %s: %s", self.name, problem)
        return int(answer["closed"])


class Session(BaseSession):
    """A kernel whose variables last from cell to cell. Leaving a `with` block closes it."""

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def execute(self, code: str, *, reset: bool = False, timeout: float | None = None,
                tools: Tools | None = None, on_output: OnOutput | None = None,
                wait: float | None = None, max_tool_calls: int | None = None,
                on_timeout: Literal["kill", "interrupt"] | None = None,
                on_unreachable: Literal["abandon", "keep"] | None = None) -> Result:
        """Runs a cell. `on_output(stream, text)` gets its output as it comes.

        After `wait` seconds the status is `running`. KeyboardInterrupt interrupts the cell.
        """
        if inspect.iscoroutinefunction(on_output):
            raise TypeError("an async on_output needs an AsyncSession")
        cell = self._cell(tools, code=code, reset=reset, timeout=timeout, wait=wait,
                          stream=on_output is not None, max_tool_calls=max_tool_calls,
                          on_timeout=on_timeout, on_unreachable=on_unreachable)
        return read_result(self._host._ask(cell, on_output))

    def wait(self, timeout: float | None = None) -> Result:
        """The result of the latest cell; `running` if it has none after `timeout` seconds."""
        return read_result(self._host._ask(self._call("wait", wait=timeout)))

    def interrupt(self) -> bool:
        """Stops the running cell, and says whether there was one."""
        return bool(self._host._ask(self._call("interrupt"))["interrupted"])

    def close(self) -> int:
        """Ends this kernel and its children's, and says how many there were."""
        return self._closed(self._host._ask(self._call("close", backend=None)))


class AsyncSession(BaseSession):
    """`Session` for asyncio. Cancelling `execute` interrupts the cell."""

    async def __aenter__(self) -> AsyncSession:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def _loop(self) -> asyncio.AbstractEventLoop:
        return asyncio.get_running_loop()

    async def execute(self, code: str, *, reset: bool = False, timeout: float | None = None,
                      tools: Tools | None = None, on_output: OnOutput | None = None,
                      wait: float | None = None, max_tool_calls: int | None = None,
                      on_timeout: Literal["kill", "interrupt"] | None = None,
                      on_unreachable: Literal["abandon", "keep"] | None = None) -> Result:
        """As `Session.execute`; `on_output` may be async."""
        cell = self._cell(tools, code=code, reset=reset, timeout=timeout, wait=wait,
                          stream=on_output is not None, max_tool_calls=max_tool_calls,
                          on_timeout=on_timeout, on_unreachable=on_unreachable)
        return read_result(await self._host._ask_async(cell, on_output))

    async def wait(self, timeout: float | None = None) -> Result:
        """As `Session.wait`. Cancelling it leaves the cell running."""
        return read_result(await self._host._ask_async(self._call("wait", wait=timeout)))

    async def interrupt(self) -> bool:
        """As `Session.interrupt`."""
        return bool((await self._host._ask_async(self._call("interrupt")))["interrupted"])

    async def close(self) -> int:
        """As `Session.close`."""
        return self._closed(await self._host._ask_async(self._call("close", backend=None)))
