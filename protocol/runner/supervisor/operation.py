"""One operation as the supervisor sees it: carries its two streams, and knows how it ended.

    waiting --no cell runs--> ordered --the worker connects--> working --its report--> over

Until it is working, it can be abandoned without the worker, whose connection is then turned away.
"""
from __future__ import annotations

from _signal import SIGINT  # type: ignore[import]
from os import read
from time import monotonic
from typing import TYPE_CHECKING

from ..common import keeper_link
from ..common.buffers import widen_socket
from ..common.codec import from_json
from ..common.files import remove
from ..common.messages import pack
from ..common.processes import send
from .backlog import Backlog
from .flow import UNCONFIRMED_BYTES, Flow
from .frames import INTERRUPTED
from .loop import NEVER
from .pull import RAW_BYTES

if TYPE_CHECKING:
    from ..common.codec import Json
    from ..common.messages import Message
    from .kernel import Kernel
    from .peer import Peer

WORKER_TERMS = ("kind", "arguments", "cwd", "caller_cwd", "env", "checkpoint")
# Python misses a signal that comes just before a call that blocks, so it is repeated.
SIGNAL_SECONDS = 0.1
# No host's window is this wide, so input beyond it is ignored.
QUEUED_BYTES = 2 * UNCONFIRMED_BYTES


class Operation(Flow):
    def __init__(self, kernel: Kernel, index: int, terms: Json) -> None:
        self.kernel = kernel
        self.index = index
        self.terms = terms
        self.latest_cell = kernel.cell
        self.state = "waiting"
        # True until the host has been sent the outcome, or is taken not to want it.
        self.busy = True
        self.superseded = self.abandoned = False
        self.signal_at = NEVER
        # The worker's connections. Only a kind that changes something has an input.
        self.input: Peer | None = None
        self.output: Peer | None = None
        self.queue: list[bytes] = []
        self.received = self.given = 0
        self.input_ended = False
        self.backlog = Backlog()
        # The worker's temporary folders, which it can't remove if it is killed.
        self.staging: list[str] = []
        for flow in kernel.flows.values():
            if isinstance(flow, Operation):
                flow.supersede()

    def add_input(self, offset: int, pieces: list[bytes]) -> None:
        if offset > self.received or self.input_ended or self.outcome or self.abandoned:
            return
        if not any(pieces):
            self.input_ended = offset == self.received
        for piece in pieces:
            new, offset = piece[self.received - offset:], offset + len(piece)
            if self.received - self.given >= QUEUED_BYTES:
                return
            if new:
                self.queue.append(new)
                self.received += len(new)

    def give_input(self, peer: Peer) -> None:
        outbox = peer.outbox
        while self.queue and not (outbox.pending or outbox.broken):
            self.given += len(self.queue[0])
            outbox.send(self.queue.pop(0))
        self.taken = self.given - len(outbox.pending)
        if self.input_ended and self.taken == self.received:
            peer.close()

    def wants_input(self) -> bool:
        return bool(self.input and self.taken == self.received
                    and not (self.input_ended or self.abandoned))

    def read_output(self) -> bool:
        """Returns whether there was any."""
        peer = self.output
        if not peer or peer.closed:
            return False
        try:
            data = read(peer.fd, RAW_BYTES)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        if data:
            self.backlog.add(data)
        else:
            peer.close()
        return bool(data)

    def limit_output(self, peer: Peer) -> None:
        loop = self.kernel.loop
        has_room = self.backlog.end - self.backlog.start < UNCONFIRMED_BYTES
        if has_room and peer.fd not in loop.readers:
            loop.watch(peer.fd, self.read_output)
        elif not has_room and peer.fd in loop.readers:
            loop.forget(peer.fd)

    def ready(self, offset: int) -> int:
        return max(0, self.backlog.end - offset) if offset >= self.backlog.start else 0

    def read(self, offset: int, size: int) -> list[bytes]:
        return self.backlog.read(offset, size)

    def confirm(self, offset: int) -> None:
        self.backlog.drop_until(offset)
        if not self.busy:
            # The rest of the output is on its way, and a drop would have the host ask for it again.
            self.release()

    def on_message(self, peer: Peer, message: Message) -> None:
        verb, *fields = message[2:]
        if verb == "staging":
            self.staging.append(fields[0])
        elif verb == "end":
            self.on_end(fields[0])
        elif self.state != "ordered" or self.outcome:
            peer.close()
        elif verb == "input":
            self.input = peer
            widen_socket(peer.fd)
            peer.outbox.send(b"+")
        else:
            self.output, self.state, self.taken = peer, "working", 0
            self.kernel.loop.watch(peer.fd, self.read_output)
            peer.outbox.send(b"+")

    def on_end(self, outcome: Json) -> None:
        while self.read_output():
            pass
        if "bytes" in outcome and outcome["bytes"] != self.backlog.end:
            outcome = {"error_code": "io_error", "error": "a part of the output was lost"}
        self.hang_up()
        if not self.outcome:
            self.settle(outcome)
        if self.abandoned:
            self.abandon()

    def hang_up(self) -> None:
        """The worker waits for this, so that no signal that was meant for here can reach a cell."""
        self.state, self.signal_at = "over", NEVER
        for peer in filter(None, (self.input, self.output)):
            peer.close()

    def settle(self, outcome: Json) -> None:
        self.outcome = outcome
        self.queue.clear()
        if "bytes" not in outcome:
            self.backlog.drop_until(self.backlog.end)
            self.release()

    def abandon(self) -> None:
        self.abandoned = True
        if self.state == "working":
            self.signal_at = min(self.signal_at, monotonic())
        elif not self.outcome or self.busy and not self.input:
            if self.state == "waiting":
                self.state = "over"
            self.settle(from_json(INTERRUPTED))
        elif self.busy:
            # What it changed stays changed, so its success has to be told.
            self.release()

    def supersede(self) -> None:
        self.superseded = True
        self.abandon()

    def on_delivered(self) -> None:
        self.release()

    def release(self) -> None:
        """Lets the kernel grow idle, unless other work decides that."""
        kernel, limit = self.kernel, self.terms["idle_timeout"]
        cell = kernel.cell
        self.busy, self.due = False, NEVER
        if self.superseded or cell is not self.latest_cell or cell and cell.running:
            return
        kernel.idle.stop()
        keeper_link.tell("limit", limit)
        if limit is not None and not (kernel.leaving or kernel.gone):
            kernel.idle.start(limit)
            if not cell:
                # Only a cell can have left background jobs.
                kernel.idle.check_at = NEVER

    def pump(self) -> None:
        kernel, now = self.kernel, monotonic()
        if kernel.gone:
            return self.clear_away()
        patient_until = kernel.heard_at + (self.terms["patience"] or NEVER)
        if not self.superseded and (kernel.cell is not self.latest_cell or kernel.leaving):
            self.supersede()
        elif self.busy and not self.abandoned and now >= patient_until:
            self.abandon()
        if self.state == "waiting" and not (kernel.cell and kernel.cell.running):
            self.state = "ordered"
            terms = {key: self.terms.get(key) for key in WORKER_TERMS}
            kernel.worker.orders.send(pack("operation", self.index, terms))
        elif self.state == "working":
            self.serve_worker(now)
        elif self.state == "over" and self.superseded:
            del kernel.flows[0, self.index]
        if self.busy and not self.superseded:
            kernel.idle.stop()
        self.due = patient_until if self.busy and not self.abandoned else self.signal_at

    def serve_worker(self, now: float) -> None:
        if now >= self.signal_at:
            self.signal_at = now + SIGNAL_SECONDS
            send(self.kernel.worker.pid, SIGINT)
        if self.input and not (self.input.closed or self.abandoned):
            self.give_input(self.input)
        if self.output and not self.output.closed:
            self.limit_output(self.output)

    def clear_away(self) -> None:
        self.kernel.worker.read_reports()
        self.hang_up()
        del self.kernel.flows[0, self.index]
        for path in self.staging:
            remove(path)
