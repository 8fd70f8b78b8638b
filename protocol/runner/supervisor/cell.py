"""One cell as the supervisor sees it: its terms and its log of events."""
from __future__ import annotations

from time import monotonic
from typing import TYPE_CHECKING, Protocol

from ..common.codec import (DOCUMENT_BYTES, PAYLOAD_BYTES, REPLY_BYTES, SMALLEST_REPLY_BYTES, frame,
                            to_json)
from .loop import NEVER

if TYPE_CHECKING:
    from ..common.codec import Json
    from .journal import Journal
    from .peer import Peer

    class ToolCalls(Protocol):
        """A cell's tool calls. `calls.py` has them, and arrives later, in a pack."""

        refusal: str

        def make(self, peer: Peer, tool: str, arguments: bytes) -> None: ...
        def take_piece(self, call: int, offset: int, total: int, payload: bytes) -> None: ...
        def refuse_all(self, reason: str) -> None: ...

HEAD_BYTES = 4_000_000
TAIL_BYTES = 1_000_000
BACKGROUND_BYTES = 100_000
# A cell that ends within this time sends all its events in one write.
HOLD_SECONDS = 0.002


class Text:
    """The two ends of a stream of bytes."""

    def __init__(self, head_limit: int = HEAD_BYTES, tail_limit: int = TAIL_BYTES) -> None:
        self.head_limit = head_limit
        self.tail_limit = tail_limit
        self.total = 0
        # `head` starts at `logged`: what came before is in the log.
        self.logged = 0
        self.head = bytearray()
        self.tail = bytearray()

    def add(self, data: bytes, gap: int = 0, tail: bytes = b"") -> None:
        """After a whole head, `gap` bytes may be left out before a whole tail."""
        room = max(0, self.head_limit - self.total)
        self.total += len(data)
        self.head += data[:room]
        if len(data) > room:
            self.tail += data[room:]
            del self.tail[:-self.tail_limit]
        if gap:
            self.tail.clear()
        if tail:
            self.total += gap
            self.add(tail)


class Cell:
    def __init__(self, number: int, count: int, terms: Json) -> None:
        self.number = number
        self.count = count
        self.next_count = count + 1
        self.terms = terms
        self.token = str(terms.get("token", ""))
        self.start_time = monotonic()
        self.deadline: float = self.start_time + (terms.get("timeout") or NEVER)
        self.running = True
        # Until the worker says that it has begun, a death is not this cell's, and nothing is sent.
        self.begun = False
        # A `hello` sets `begun` too. This is set only by the worker's report, and allows a signal.
        self.in_worker = False
        # `timeout` or `interrupt` once the cell has been asked to stop.
        self.stopping = ""
        # The requests to stop that have been acted on. A repeated frame must not signal again.
        self.interrupts: set[int] = set()
        self.kill_at = NEVER
        self.flush_at = self.start_time + HOLD_SECONDS
        self.unflushed = False
        self.texts: dict[bytes, Text] = {}
        self.display_room = DOCUMENT_BYTES
        self.calls: ToolCalls | None = None
        # For each event that is part of a waiting call, the id of that call.
        self.call_ids: dict[int, int] = {}
        self.payload_bytes = PAYLOAD_BYTES
        self.journal: Journal | None = None
        self.log = [frame(b"started", number, 0, count)]
        # The length of the log after the latest call, which a `files` command returns for.
        self.urgent_until = 0
        self.reply_bytes = REPLY_BYTES
        # Where the latest `files` reply ended, and how many in a row did not arrive whole.
        self.replied_until = 0
        self.misses = 0

    def note_arrival(self, index: int) -> None:
        """The host has the log up to `index`. One miss may be chance; more mean a size limit."""
        self.misses = self.misses + 1 if index < self.replied_until else 0
        if self.misses > 1:
            self.reply_bytes = max(SMALLEST_REPLY_BYTES, self.reply_bytes // 2)

    def append(self, verb: bytes, data: bytes | bytearray, offset: int = 0, total: int = 0) -> None:
        size = self.payload_bytes
        at = 0
        while piece := data[at:at + size]:
            self.log.append(frame(verb, self.number, len(self.log), offset + at, total, piece))
            at += size

    def write(self, verb: bytes, data: bytes, gap: int = 0, tail: bytes = b"") -> None:
        text = self.texts.get(verb) or self.texts.setdefault(verb, Text())
        text.add(data, gap, tail)
        if text.head:
            self.unflushed = True

    def log_text(self, verb: bytes, text: Text, whole: bool) -> None:
        if text.head:
            self.append(verb, text.head, text.logged)
            text.logged += len(text.head)
            text.head.clear()
        if whole and text.tail:
            self.append(verb, text.tail, text.total - len(text.tail))

    def flush(self) -> None:
        for verb, text in self.texts.items():
            self.log_text(verb, text, False)
        self.unflushed = False
        # Events grow rarer as the log grows, which bounds the log of a long, chatty cell.
        self.flush_at = monotonic() + min(1.0, HOLD_SECONDS + len(self.log) / 50_000)

    def display(self, bundle: bytes) -> bool:
        """Returns whether there was room."""
        if len(bundle) > self.display_room:
            return False
        self.display_room -= len(bundle)
        self.flush()
        self.append(b"display", bundle, 0, len(bundle))
        return True

    def close_texts(self) -> None:
        for verb, text in self.texts.items():
            self.log_text(verb, text, True)

    def stopped_outcome(self, killed: bool) -> tuple[str, str]:
        """The status and error of a cell that was asked to stop."""
        ending = " and its kernel was killed" if killed else ""
        if self.stopping == "timeout":
            return "timeout", f"the cell timed out after {self.terms['timeout']:g} s{ending}"
        return "interrupted", "the cell was interrupted" + ending

    def finish(self, status: str, error: str, death: Json | None = None) -> None:
        self.running = self.unflushed = False
        self.begun = True
        if status == "unstarted":
            # It left nothing in the namespace, so the next cell must not look like a reuse.
            self.next_count = self.count
        if self.calls:
            self.calls.refuse_all("the cell ended before the tool answered")
        self.close_texts()
        self.texts.clear()
        # A whole number is quicker to print.
        microseconds = (monotonic() - self.start_time) * 1e6
        data = b'{"status":"%b","error":%b,"seconds":%de-6%b}' % (
            status.encode(), to_json(error) if error else b'""', microseconds,
            b',"death":' + to_json(death) if death else b"")
        self.append(b"finished", data, 0, len(data))
        if self.journal:
            self.journal.save(self.log)
