"""One cell's tool calls in the supervisor: checks each, logs it, and routes its answer."""
from __future__ import annotations

from typing import TYPE_CHECKING

from ..common.codec import DOCUMENT_BYTES, assemble, frame, to_json

if TYPE_CHECKING:
    from .cell import Cell, ToolCalls
    from .peer import Peer

ENDED = ("the cell that started this thread, task or process has ended; "
         "tools can be called only while that cell runs, so start pools in the cell that uses them")
ORPHANED = "the host that sent this cell is gone, so nobody can answer its tool calls"


def deny(peer: Peer, reason: str) -> None:
    peer.send(b"-" + reason.encode("utf-8", "replace"))


class Calls:
    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self.names = [tool.get("name") for tool in cell.terms.get("tools") or ()]
        self.count = 0
        self.refusal = ""
        # By id: who waits, the call's events, and the pieces of its reply.
        self.waiting: dict[int, tuple[Peer, range, bytearray]] = {}

    def objection(self, tool: str) -> str:
        if tool not in self.names:
            offered = ", ".join(self.names) or "none"
            return f"{tool!r} is not among this cell's tools (available: {offered})"
        budget = self.cell.terms.get("max_tool_calls")
        if budget is not None and self.count >= budget:
            return (f"this cell has reached its limit of {budget} tool calls; go on in another "
                    "cell, or raise the host's setting max_tool_calls")
        return self.refusal

    def make(self, peer: Peer, tool: str, arguments: bytes) -> None:
        cell = self.cell
        if reason := self.objection(tool):
            return deny(peer, reason)
        header = {"id": self.count + 1, "token": cell.token, "tool": tool}
        data = to_json(header) + b"\n" + arguments
        if len(data) > DOCUMENT_BYTES:
            return deny(peer, f"the arguments of {tool!r} are larger than 16 MiB")
        self.count += 1
        if cell.unflushed:
            cell.flush()
        first = len(cell.log)
        cell.append(b"call", data, 0, len(data))
        cell.urgent_until = len(cell.log)
        events = range(first, len(cell.log))
        self.waiting[self.count] = peer, events, bytearray()
        cell.call_ids.update(dict.fromkeys(events, self.count))

    def take_piece(self, call: int, offset: int, total: int, payload: bytes) -> None:
        if call in self.waiting:
            reply = assemble(self.waiting[call][2], offset, total, payload)
            if reply is not None:
                self.settle(call).send(reply)

    def settle(self, call: int) -> Peer:
        """Takes a call out of the log, so that no later reader dispatches it."""
        peer, events, _ = self.waiting.pop(call)
        for index in events:
            del self.cell.call_ids[index]
            self.cell.log[index] = frame(b"skip", self.cell.number, index)
        return peer

    def refuse_all(self, reason: str) -> None:
        self.refusal = reason
        for call in list(self.waiting):
            deny(self.settle(call), reason)


def calls_of(cell: Cell) -> ToolCalls:
    cell.calls = cell.calls or Calls(cell)
    return cell.calls
