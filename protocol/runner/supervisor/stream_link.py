"""The link of the `stream` wire."""
from __future__ import annotations

import os
from typing import TYPE_CHECKING

from .link import Link
from .loop import Outbox

if TYPE_CHECKING:
    from ..common.codec import Json
    from .kernel import Kernel
    from .peer import Peer


class StreamLink(Link):
    """Uses the command's own stdin and stdout. The command only waits, at `control`."""

    def __init__(self, kernel: Kernel, request: Json, fds: list[int],
                 control: Peer | None) -> None:
        super().__init__(kernel, request)
        self.input, self.output = fds
        self.control = control
        self.outbox = Outbox(kernel.loop, self.output)
        self.ending = self.dropped = False
        kernel.loop.watch(self.input, self.read)

    def feed(self, data: bytes) -> bool:
        self.dropped = self.dropped or not Link.feed(self, data)
        return not self.dropped

    def read(self) -> None:
        try:
            data = os.read(self.input, self.read_bytes)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self.dropped = True
        self.feed(data)

    def pump(self) -> None:
        outbox = self.outbox
        while (self.notes or self.kernel.gone or self.behind()
               or self.flow and self.flow.is_ready()) and not (outbox.pending or self.ending):
            outbox.send(self.take())
            self.ending = bool(self.kernel.gone) and not self.behind()
        if (self.dropped or outbox.broken or self.ending and not outbox.pending
                or self.control and self.control.closed):
            self.close()

    def close(self) -> None:
        super().close()
        for fd in (self.input, self.output):
            self.kernel.loop.forget(fd)
            os.close(fd)
        if self.control:
            self.control.outbox.attempt(b".")
            self.control.close()
