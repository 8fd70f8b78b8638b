"""The caller's own machines: objects that run one command to its end."""
from __future__ import annotations

import inspect
import math
import uuid
import weakref
from typing import Any, Callable, Mapping, Protocol

# Some frameworks destroy a sandbox whose command passes its timeout. The server keeps the real
# deadline, so theirs only has to end a command that nobody waits for any more.
SPARE_SECONDS = 600


class Backend(Protocol):
    """A machine that you can run a command on. Kernels are found again by its `name`, if any."""

    @property
    def execute(self) -> Callable[..., Any]:
        """Runs `sh -c command`, and gives `{"output": str, "returncode": int}`. It may be async.

        It gets the keywords `timeout` and `stdin_data` if it takes them.
        """


class Machine:
    """A backend object, and the address by which the server knows it."""

    def __init__(self, backend: Backend, address: str) -> None:
        self.backend = backend
        self.address = address

    def run(self, request: dict[str, Any]) -> Any:
        command, execute = request["command"], self.backend.execute
        options: dict[str, Any] = {}
        if takes(execute, "timeout"):
            # Whole seconds suit every framework.
            options["timeout"] = math.ceil(request["timeout"]) + SPARE_SECONDS
        if takes(execute, "stdin_data"):
            options["stdin_data"] = request["stdin"]
        else:
            end, text = "END_" + uuid.uuid4().hex, request["stdin"].rstrip("\n")
            command += f" <<'{end}'\n{text}\n{end}\n"
        answer = execute(command, **options)

        async def later(pending: Any) -> dict[str, Any]:
            return read_answer(await pending)

        return later(answer) if inspect.isawaitable(answer) else read_answer(answer)


nameless: weakref.WeakValueDictionary[str, Machine] = weakref.WeakValueDictionary()


def machine_of(backend: Backend, session: str) -> Machine:
    if not callable(getattr(backend, "execute", None)):
        raise TypeError("backend must be a URI, or an object with "
                        f"execute(command, timeout=..., stdin_data=...); got {backend!r}")
    name = getattr(backend, "name", None)
    if name and isinstance(name, str):
        return Machine(backend, "client:" + name)
    # A later run makes the same address, and finds its kernel. Two objects that are in use
    # together may be two machines, so they never share one.
    address, number = f"client:{type(backend).__name__}/{session}", 1
    while True:
        numbered = address if number == 1 else f"{address}/{number}"
        machine = nameless.setdefault(numbered, Machine(backend, numbered))
        if machine.backend is backend:
            return machine
        number += 1


def takes(function: Callable[..., Any], keyword: str) -> bool:
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return True
    return keyword in parameters or any(
        each.kind is each.VAR_KEYWORD for each in parameters.values())


def part_of(answer: Any, *names: str) -> Any:
    for name in names:
        if name in answer if isinstance(answer, Mapping) else hasattr(answer, name):
            return answer[name] if isinstance(answer, Mapping) else getattr(answer, name)
    raise TypeError("execute must return {'output': ..., 'returncode': ...}, not this "
                    + type(answer).__name__)


def read_answer(answer: Any) -> dict[str, Any]:
    output = part_of(answer, "output", "stdout")
    if isinstance(output, str):
        output = output.encode(errors="replace")
    return {"output": (output or b"").decode(errors="replace"),
            "returncode": part_of(answer, "returncode", "exit_code")}
