"""One process for one cell, where no kernel can be started. The command is its own supervisor."""
from __future__ import annotations

import os
from typing import TYPE_CHECKING

from .calls import calls_of
from .cell import Cell
from .channel import LINUX
from .codec import REPLY_BYTES
from .command import Failed, answer
from .directory import Directory
from .environment import bases, prepare
from .launch import fork_worker, set_aside
from .link import Link, StreamLink
from .processes import scan
from .supervisor import Supervisor

if TYPE_CHECKING:
    from .channel import Message
    from .codec import Json

# How long the rest of a large cell may take to arrive.
CLAIM_SECONDS = 60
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


class Report(Link):
    """The `once` command's own output on the `files` wire, printed when the kernel has ended."""

    files = True
    displaceable = False

    def __init__(self, kernel: Once, request: Json, output: int) -> None:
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
            os.dup2(self.output, 1)
            self.close()
            answer(self.take())


class Once(Supervisor):
    leaves_record = False

    def start(self, cell: Cell, request_file: bytes | None) -> None:
        super().start(cell, None)
        if self.cell_type is BriefCell and not self.directory.path:
            calls_of(cell).refusal = NO_TOOLS

    def on_frame(self, link: Link, verb: bytes, number: int, *fields: object) -> None:
        if verb == b"cell" and self.cell and number != self.cell.number:
            return self.refuse(link, number)
        super().on_frame(link, verb, number, *fields)  # type: ignore[arg-type]

    def finish(self, cell: Cell, error: str | None, value: Message, traceback: Message) -> None:
        super().finish(cell, error, value, traceback)
        # Now, because the host hangs up as soon as it has the result.
        self.end("exit")

    def step(self, longest: float = float("inf")) -> None:
        if not self.gone and (not self.links or self.fence and not self.cell):
            self.end("closed")
            longest = 0
        super().step(longest)


def run_once(request: Json, rest: bytes) -> None:
    places = bases(request)
    secrets = prepare(request)
    files = request.get("wire") == "files"
    directory = Directory(request["id"])
    # A crash would leave the directory behind, so there is one only where it is the way in.
    if request.get("remote_dir") and (files or not LINUX):
        try:
            directory.create(f"{places[0]}/holdfast-{request['id']}")
        except (OSError, ValueError):
            pass
    directory.take_over()
    spared = [process.pid for process in scan() if process.parent == os.getpid()]
    inline = None
    try:
        worker = fork_worker(directory)
    except OSError:
        from .inline import Inline
        inline = Inline()
        worker = inline.ends
    worker.spared = spared
    kernel = Once(directory, worker, secrets, request.get("claim") or CLAIM_SECONDS)
    if files:
        kernel.cell_type = BriefCell
    output = set_aside(1)
    link = Report(kernel, request, output) if files else StreamLink(
        kernel, request, [set_aside(0), output], None)
    kernel.greet(link, rest)
    if files and not (kernel.fence or directory.path):
        kernel.end("closed")
        raise Failed("the cell does not fit in one command, and there is no writable directory")
    link.pump()
    if inline:
        inline.run(kernel, output)
    kernel.run()
