"""The caller's own machines: objects that run one command to its end."""
from __future__ import annotations

import inspect
import math
from typing import Any, Awaitable, Mapping, Protocol


class Backend(Protocol):
    """A machine that you can run a command on. Kernels are found again by its `name`."""

    @property
    def name(self) -> str:
        ...

    def execute(self, command: str, *, timeout: int,
                stdin_data: str) -> Mapping[str, Any] | Awaitable[Mapping[str, Any]]:
        """Runs `sh -c command` on `stdin_data`; returns `{"output": str, "returncode": int}`."""


def address_of(backend: str | Backend | None) -> str | None:
    if backend is None or isinstance(backend, str):
        return backend
    name = getattr(backend, "name", None)
    if not isinstance(name, str) or not name:
        raise TypeError(f"backend must be a URI, or an object with a `name`; got {backend!r}")
    if not callable(getattr(backend, "execute", None)):
        raise TypeError(f"backend {name!r} needs execute(command, timeout=..., stdin_data=...)")
    return "client:" + name


def run_command(backend: Backend, request: dict[str, Any]) -> Any:
    # Whole seconds suit every framework.
    answer = backend.execute(request["command"], timeout=math.ceil(request["timeout"]),
                             stdin_data=request["stdin"])

    async def later(pending: Any) -> dict[str, Any]:
        return read_answer(await pending)

    return later(answer) if inspect.isawaitable(answer) else read_answer(answer)


def read_answer(answer: Any) -> dict[str, Any]:
    try:
        output, code = answer["output"], answer["returncode"]
    except (TypeError, KeyError):
        raise TypeError("execute must return {'output': ..., 'returncode': ...}, not this "
                        + type(answer).__name__) from None
    if isinstance(output, str):
        output = output.encode(errors="replace")
    return {"output": (output or b"").decode(errors="replace"), "returncode": code}
