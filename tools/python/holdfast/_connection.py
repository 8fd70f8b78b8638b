"""The conversation with one server: the core under both kinds of session."""
from __future__ import annotations

import contextlib
import itertools
import queue
import threading
import time
from dataclasses import dataclass, field
from typing import Any, Callable, NamedTuple

from ._backends import Machine
from ._errors import OperationError, RequestError, ServerError
from ._forms import reply_form
from ._jobs import Origin
from ._process import UNSENDABLE, ServerProcess, can_send, encode
from ._tools import Tool

SERVER_LEAVING = -32000
OPERATION_FAILED = -32010
CANCELLABLE = ("execute", "wait", "upload", "download", "set", "get", "variables", "complete",
               "save", "restore", "fork")
BAD_SETTINGS_EXIT = 2
# An interrupt may wait 2 s behind a command of the files wire. A cell that goes on after it has
# arrived is left running.
STOPPING_SECONDS = 5


def exception_for(error: dict[str, Any]) -> Exception:
    if error["code"] == OPERATION_FAILED:
        return OperationError(error["message"], error["data"])
    return (ServerError if error["code"] == SERVER_LEAVING else RequestError)(error["message"])


class Owner(NamedTuple):
    session: str
    child: str | None
    backend: str | None

    def ends_with(self, closed: Owner) -> bool:
        return self.session == closed.session and closed.child in (None, self.child)


class Output(NamedTuple):
    stream: str
    text: str


@dataclass(eq=False)
class Call:
    """One request. `tell` gets each `Output`, then the answer or an exception."""

    method: str
    params: dict[str, Any]
    tell: Callable[[Any], object]
    origin: Origin = field(default_factory=lambda: Origin(None))
    owner: Owner = Owner("", None, None)
    machine: Machine | None = None
    tools: dict[str, Tool] = field(default_factory=dict)
    connection: Connection | None = None
    number: int = 0
    answer: Any = None
    abandoned: bool = False
    # Whether its session is to end with this process.
    unnamed: bool = False

    def line(self) -> bytes:
        try:
            return encode({"id": self.number, "method": self.method, "params": self.params})
        except UNSENDABLE as error:
            names = [repr(name) for name, value in self.params.items() if not can_send(value)]
            raise RequestError(f"can't send {' and '.join(names) or 'this'}: {error}") from error


class Memory:
    """What a host keeps from one server to the next."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        # Each owner's latest call on a backend object.
        self.machines: dict[Owner, tuple[Machine, Origin]] = {}
        # Losses that a caller never read, and whose server died before it could take them back.
        self.untold: dict[Owner, dict[str, Any]] = {}

    def machine_for(self, owner: Owner) -> tuple[Machine, Origin] | None:
        with self.lock:
            # A close also reaches children that this process has never used.
            return self.machines.get(owner) or next(
                (found for other, found in self.machines.items() if other.backend == owner.backend),
                None)

    def keep_loss(self, call: Call) -> None:
        kernel = call.answer.get("kernel", {}) if call.answer else {}
        if kernel.get("state_lost") or kernel.get("state_reset") or kernel.get("restored"):
            keys = ("state_lost", "state_reset", "cause", "note", "restored")
            self.untold[call.owner] = {key: kernel[key] for key in keys if kernel.get(key)}

    def add_loss(self, owner: Owner, result: dict[str, Any]) -> None:
        with self.lock:
            untold = self.untold.pop(owner, {})
        if untold.get("state_lost") and not result["kernel"]["state_lost"]:
            # The server that wrote the text does not know of this loss.
            result["text"] = f"[STATE LOST. {untold['note']}]\n{result.get('text', '')}"
        elif untold.get("restored") and "restored" not in result["kernel"]:
            result["text"] = f"[{untold['note']}]\n{result.get('text', '')}"
        for key, value in untold.items():
            result["kernel"][key] = result["kernel"].get(key) or value

    def forget(self, closed: Owner) -> None:
        for owner in [*self.machines, *self.untold]:
            if owner.ends_with(closed):
                self.machines.pop(owner, None)
                self.untold.pop(owner, None)


class Connection:
    def __init__(self, argv: list[str], memory: Memory) -> None:
        self._memory = memory
        self._lock = memory.lock
        self._numbers = itertools.count(1)
        self._unanswered: dict[int, Call] = {}
        # Cells that may still call tools, as they do after `running` or a cancellation too.
        self._cells: dict[int, Call] = {}
        self._stopping: set[Owner] = set()
        self._ending: str | None = None
        self.process = ServerProcess(argv)
        self.process.listen(self._receive, self._end)

    def is_over(self) -> bool:
        return self._ending is not None or self.process.has_exited()

    def send(self, call: Call) -> None:
        with self._lock:
            if self._ending is not None:
                raise ServerError(self._ending)
            call.number = next(self._numbers)
            line = call.line()
            call.connection = self
            self._unanswered[call.number] = call
            if call.tools:
                self._cells[call.number] = call
            if call.machine is not None:
                self._memory.machines[call.owner] = (call.machine, call.origin.twin())
            self.process.send(line)

    def abandon(self, call: Call) -> None:
        """The caller has gone: interrupts its cell, and keeps any loss for the next result."""
        with self._lock:
            call.abandoned = True
            if self.is_over():
                self._memory.keep_loss(call)
            elif call.method in CANCELLABLE:
                # Even after the answer, this makes the server tell its loss again.
                self.process.send(encode({"method": "cancel", "params": {"request": call.number}}))
                if call.method == "execute" and call.number in self._unanswered:
                    self._stopping.add(call.owner)

    def close(self) -> None:
        with contextlib.suppress(ServerError, RequestError, queue.Empty):
            self._let_cancelled_cells_stop()
        self.process.stop()

    def _let_cancelled_cells_stop(self) -> None:
        """A server that left at once would take the interrupt with it."""
        deadline = time.monotonic() + STOPPING_SECONDS
        answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        owners = {owner[:2] for owner in self._stopping.copy()}
        # `wait` would need no polling, but it would use up the report of a loss.
        while owners and time.monotonic() < deadline:
            self.send(Call("sessions", {}, answers.put))
            if isinstance(answer := answers.get(timeout=STOPPING_SECONDS), Exception):
                raise answer
            owners &= {(entry["session"], entry["child"]) for entry in answer["sessions"]
                       if entry["state"] == "running"}
            time.sleep(0.02 if owners else 0)

    def _receive(self, message: dict[str, Any]) -> None:
        method, params = message.get("method"), message.get("params", {})
        if method is None:
            self._settle(message)
        elif method == "output":
            if call := self._unanswered.get(params["request"]):
                call.tell(Output(params["stream"], params["text"]))
        elif method == "tool.call":
            self._call_tool(message["id"], params)
        elif method == "backend.execute":
            self._run_command(message["id"], params)
        elif "id" in message:
            self._reply(message["id"], None, NotImplementedError(method))

    def _settle(self, message: dict[str, Any]) -> None:
        with self._lock:
            call = self._unanswered.pop(message["id"], None)
            if call is None:
                return
            call.answer = message.get("result")
            self._retire_cells(call)
        if error := message.get("error"):
            call.tell(exception_for(error))
        else:
            call.tell(call.answer)

    def _retire_cells(self, call: Call) -> None:
        answer = call.answer or {}
        if answer.get("status") == "running":
            return
        if call.abandoned and not answer:
            # The cell was only asked to stop, and may need its tools to save its work.
            call.origin.cancel()
            return
        over = [call.number]
        if call.method == "close" and answer:
            over += [number for number, cell in self._cells.items()
                     if number < call.number and cell.owner.ends_with(call.owner)]
            if not any(other.owner.ends_with(call.owner) for other in self._unanswered.values()):
                self._memory.forget(call.owner)
        elif answer.get("ran") == "yes":
            # An owner's cells run in order, so the earlier ones have ended too.
            self._stopping.discard(call.owner)
            over += [number for number, cell in self._cells.items()
                     if number < call.number and cell.owner == call.owner]
        for number in over:
            if cell := self._cells.pop(number, None):
                cell.origin.cancel()

    def _call_tool(self, request: str, params: dict[str, Any]) -> None:
        cell = self._cells.get(params["request"])
        if cell is None:
            self._reply(request, None, LookupError("the cell's caller has left"))
            return
        tools = cell.tools
        cell.origin.run(lambda: tools[params["tool"]]._bind(params["args"])(),
                        lambda value, error: self._reply(request, value, error))

    def _run_command(self, request: str, params: dict[str, Any]) -> None:
        found = self._memory.machine_for(Owner(*(params[key] for key in Owner._fields)))
        if found is None:
            problem = f"no session was given the backend object for {params['backend']}"
            self._reply(request, None, LookupError(problem))
            return
        machine, origin = found
        origin.run(lambda: machine.run(params),
                   lambda value, error: self._reply(request, value, error))

    def _reply(self, request: str, value: Any, error: BaseException | None) -> None:
        if error is None:
            try:
                return self.process.send(encode({"id": request, "result": value}, reply_form))
            except Exception as unsendable:
                error = unsendable
        words = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
        self.process.send(encode({"id": request, "error": {"code": 1, "message": words}}))

    def _end(self, reason: str, code: int) -> None:
        advice = ("Nothing ran; correct the Host's settings or the config file"
                  if code == BAD_SETTINGS_EXIT else
                  "Kernels live on, and the next call finds them; wait() gives the result of a "
                  "cell that had started")
        with self._lock:
            self._ending = f"{reason.rstrip('.')}. {advice}"
            calls, self._unanswered = self._unanswered, {}
            cells, self._cells = self._cells, {}
        for cell in cells.values():
            cell.origin.cancel()
        for call in calls.values():
            call.tell(ServerError(self._ending))
