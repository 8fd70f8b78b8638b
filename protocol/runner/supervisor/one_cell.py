"""How the supervisor of a `once` command differs: it runs one cell, and leaves nothing behind."""
from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..common import loader
from ..common.codec import REPLY_BYTES
from ..common.descriptors import write_all
from .cell import Cell
from .kernel import Kernel
from .link import Link
from .loop import NEVER
from .supervisor import Supervisor

if TYPE_CHECKING:
    from ..common.codec import Json
    from ..common.messages import Message

# Raw bytes of text and displays that fit in one reply, beside the longest `error`.
REPLY_ROOM = 150_000
NO_TOOLS = ("tools are out of reach: no kernel could be started, the backend runs only whole "
            "commands, and there is no writable directory to pass calls through")


class BriefCell(Cell):
    """Holds texts and displays back until the end, when it is known how to fit them in a reply."""

    def __init__(self, number: int, count: int, terms: Json) -> None:
        super().__init__(number, count, terms)
        self.held: list[bytes] = []

    def flush(self) -> None:
        self.unflushed = False

    def display(self, bundle: bytes) -> bool:
        fits = sum(map(len, self.held)) + len(bundle) + 50 * len(self.held) < REPLY_ROOM * 2 // 3
        if fits:
            self.held.append(bundle)
        return fits

    def close_texts(self) -> None:
        room = REPLY_ROOM
        for bundle in self.held:
            self.append(b"display", bundle, 0, len(bundle))
            room -= len(bundle)
        texts = sorted(self.texts.items(), key=lambda item: item[1].total)
        for done, (verb, text) in enumerate(texts):
            data = text.head + text.tail
            share = min(len(data), room // (len(texts) - done))
            room -= share
            head = share * 2 // 5 if share < len(data) else share
            self.append(verb, data[:head])
            self.append(verb, data[len(data) - share + head:], text.total - share + head)


class ReportLink(Link):
    """The `once` command's own output on the `files` wire, printed when the kernel has ended."""

    files = True
    displaceable = False

    def __init__(self, kernel: Kernel, request: Json, output: int) -> None:
        super().__init__(kernel, request)
        self.output = output

    def pump(self) -> None:
        if self.kernel.gone:
            cell = self.followed()
            log = cell.log if cell else []
            # Only calls can make the log too long, and `attach` commands have carried those.
            size = sum(map(len, self.notes + log))
            while size > REPLY_BYTES and self.index < len(log):
                size -= len(log[self.index])
                self.index += 1
            self.close()
            os.set_blocking(self.output, True)
            write_all(self.output, self.take())


class OneCellKernel(Kernel):
    leaves_record = False

    def take_piece(self, number: int, offset: int, total: int, payload: bytes,
                   by_files: bool) -> bytes:
        if self.cell and number != self.cell.number:
            return self.admission.refuse(number)
        return super().take_piece(number, offset, total, payload, False)

    def read_terms(self, data: bytes) -> Json:
        """The host deflates a cell that would not fit in its one command otherwise."""
        if not data.startswith(b"{"):
            from zlib import decompress
            data = decompress(data)
        return super().read_terms(data)

    def start(self, cell: Cell) -> None:
        super().start(cell)
        if self.cell_type is BriefCell and not self.directory.path and "tools" in loader.packs:
            from .calls import calls_of
            calls_of(cell).refusal = NO_TOOLS


class OneCellSupervisor(Supervisor):
    kernel_type = OneCellKernel
    # The cell's result waits for the worker's exit, because the host hangs up once it has that.
    outcome: Message = ()

    def on_done(self, cell: Cell, outcome: Message) -> None:
        self.outcome = cell, *outcome
        self.leave("exit", 0, True)

    def end(self, cause: str, number: int = 0) -> None:
        if self.outcome and not self.kernel.gone:
            self.kernel.finish(*self.outcome)
        super().end(cause, number)

    def on_idle(self, now: float) -> None:
        self.end("idle")

    def step(self, longest: float = NEVER) -> None:
        kernel = self.kernel
        refused = kernel.admission.fence and not kernel.cell
        if not (kernel.gone or kernel.leaving) and (refused or not self.links):
            self.leave("closed")
            longest = 0
        super().step(longest)
