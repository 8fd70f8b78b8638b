"""What all sessions have in common, and the one for threads."""
from __future__ import annotations

import asyncio
import copy
import inspect
import os
import uuid
from datetime import timedelta
from typing import Any, Callable, Iterable, Literal, TypeVar, Union

from ._backends import Backend, Machine, machine_of
from ._connection import Call, Owner
from ._host import Host, OnOutput, plain_time, shared_host
from ._jobs import Origin
from ._operations import (AnyPath, Completions, Loaded, Saved, Transferred, Variables,
                          download_target, far_path, host_path)
from ._process import log
from ._result import Result, read_result
from ._tools import Invokable, Tool, as_tools
from ._unnamed import Lease

Tools = Iterable[Union[Tool, Callable[..., Any], Invokable]]
# Seconds, or a text such as "5m".
Time = Union[float, str, timedelta]
Self = TypeVar("Self", bound="BaseSession")


def working_directory() -> str | None:
    try:
        return os.getcwd().encode().decode()
    except (OSError, UnicodeError):
        # It is gone, or has a name that JSON can't carry.
        return None


class BaseSession:
    def __init__(self, name: str | None = None, *, backend: str | Backend | None = None,
                 tools: Tools | None = None, python: str | os.PathLike[str] | None = None,
                 cwd: str | os.PathLike[str] | None = None, host: Host | None = None) -> None:
        """Nothing starts before the first cell.

        Without `name`, the session gets a new one, and ends when it is collected or at exit.
        """
        session = uuid.uuid4().hex if name is None else name
        self._machine: Machine | None = None
        if backend is not None and not isinstance(backend, str):
            self._machine = machine_of(backend, session)
            backend = self._machine.address
        self._owner = Owner(session, None, backend)
        self._tools = as_tools(tools)
        self._place = {"python": python and os.fspath(python), "cwd": cwd and os.fspath(cwd)}
        # The server stays where it was started. A session with a name may have a kernel already,
        # which moves only if it is given a directory.
        if name is None or cwd:
            self._place["caller_cwd"] = working_directory()
        self._host = host or shared_host
        self._lease = Lease(session, self._host._unnamed.dropped) if name is None else None
        # What a child that was made with `fork=True` got from its parent.
        self.forked: Loaded | None = None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {' '.join(filter(None, self._owner))}>"

    @property
    def name(self) -> str:
        return self._owner.child or self._owner.session

    def _child(self: Self, name: str | None, tools: Tools | None) -> Self:
        if self._owner.child is not None:
            raise ValueError("a child has no children; make another child of its session")
        child = copy.copy(self)
        child._owner = self._owner._replace(child=uuid.uuid4().hex if name is None else name)
        if tools is not None:
            child._tools = as_tools(tools)
        return child

    def _loop(self) -> asyncio.AbstractEventLoop | None:
        return None

    def _ends_here(self) -> bool:
        return self._lease is not None and self._lease.is_ours()

    def _call(self, method: str, offered: Iterable[Tool] = (),
              **params: Any) -> Callable[[Any], Call]:
        given = {key: plain_time(value)
                 for key, value in {**self._owner._asdict(), **params}.items() if value is not None}
        return lambda tell: Call(method, given, tell, Origin(self._loop()), self._owner,
                                 self._machine, {tool.name: tool for tool in offered},
                                 unnamed=self._ends_here())

    def _cell(self, tools: Tools | None, **params: Any) -> Callable[[Any], Call]:
        offered = self._tools if tools is None else as_tools(tools)
        listed = None if offered is None else [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in offered]
        return self._call("execute", offered or (), tools=listed, render=True, **self._place,
                          **params)

    def _operation(self, method: str, params: dict[str, Any]) -> Callable[[Any], Call]:
        """`params` are sent as they are, since None may be a value."""
        given = {**self._owner._asdict(), **self._place, **params}
        return lambda tell: Call(method, given, tell, Origin(self._loop()), self._owner,
                                 self._machine, unnamed=self._ends_here())

    def _upload(self, src: AnyPath, dst: AnyPath | None, overwrite: bool) -> Callable[[Any], Call]:
        to = None if dst is None else far_path(dst)
        return self._operation("upload", {"from": host_path(src), "to": to, "overwrite": overwrite})

    def _download(self, src: AnyPath, dst: AnyPath | None,
                  overwrite: bool) -> Callable[[Any], Call]:
        to = download_target(dst)
        return self._operation("download",
                               {"from": far_path(src), "to": to, "overwrite": overwrite})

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

    def child(self: Self, name: str | None = None, *, tools: Tools | None = None,
              fork: bool = False) -> Self:
        """A kernel of its own on the same backend, which is closed with this session.

        With `fork`, it starts with a copy of these variables; its `forked` says what was left out.
        """
        child = self._child(name, tools)
        if fork:
            child.forked = Loaded(self._host._ask(child._operation("fork", {})))
        return child

    def execute(self, code: str, *, reset: bool = False, timeout: Time | None = None,
                tools: Tools | None = None, on_output: OnOutput | None = None,
                wait: Time | None = None, max_tool_calls: int | None = None,
                on_timeout: Literal["kill", "interrupt"] | None = None,
                on_unreachable: Literal["abandon", "keep"] | None = None) -> Result:
        """Runs a cell. `on_output(stream, text)` gets its output as it comes.

        After `wait` seconds the status is `running`. KeyboardInterrupt asks the cell to stop.
        """
        if inspect.iscoroutinefunction(on_output):
            raise TypeError("an async on_output needs an AsyncSession")
        cell = self._cell(tools, code=code, reset=reset, timeout=timeout, wait=wait,
                          stream=on_output is not None, max_tool_calls=max_tool_calls,
                          on_timeout=on_timeout, on_unreachable=on_unreachable)
        return read_result(self._host._ask(cell, on_output))

    def wait(self, timeout: Time | None = None) -> Result:
        """The result of the latest cell; `running` if it has none after `timeout` seconds."""
        return read_result(self._host._ask(self._call("wait", wait=timeout, render=True)))

    def interrupt(self, force: bool = False) -> bool:
        """Asks the running cell to stop, and says whether there was one.

        `force` kills its kernel, whose variables are then lost.
        """
        return bool(self._host._ask(self._call("interrupt", force=force))["interrupted"])

    def close(self) -> int:
        """Ends this kernel and its children's, and says how many there were."""
        return self._closed(self._host._ask(self._call("close", backend=None)))

    def upload(self, src: AnyPath, dst: AnyPath | None = None, *,
               overwrite: bool = False) -> Transferred:
        """Copies a file or a folder to the kernel's machine, by default to its working directory.

        Like the calls below, it waits its turn with the cells, and raises `OperationError`.
        """
        return Transferred(self._host._ask(self._upload(src, dst, overwrite)))

    def download(self, src: AnyPath, dst: AnyPath | None = None, *,
                 overwrite: bool = False) -> Transferred:
        """Copies a file or a folder from the kernel's machine, by default to this directory."""
        return Transferred(self._host._ask(self._download(src, dst, overwrite)))

    def set(self, name: str, value: Any) -> None:
        """Gives a variable of the kernel a value, which travels as JSON."""
        self._host._ask(self._operation("set", {"name": name, "value": value}))

    def get(self, name: str) -> Any:
        """A variable's value as JSON data, neither masked nor cut."""
        return self._host._ask(self._operation("get", {"name": name}))["value"]

    def variables(self) -> Variables:
        """The name, the type and a summary of each variable."""
        return Variables(self._host._ask(self._operation("variables", {})))

    def complete(self, code: str, cursor: int | None = None) -> Completions:
        """What could be typed at `cursor`, which by default is the end of `code`."""
        call = self._operation("complete", {"code": code, "cursor": cursor})
        return Completions(self._host._ask(call))

    def save(self, path: AnyPath) -> Saved:
        """Writes the variables to a file on this machine. It replaces only an earlier saved one."""
        return Saved(self._host._ask(self._operation("save", {"to": host_path(path)})))

    def restore(self, path: AnyPath) -> Loaded:
        """Replaces the kernel with one that has the file's variables. A failure keeps the old."""
        return Loaded(self._host._ask(self._operation("restore", {"from": host_path(path)})))
