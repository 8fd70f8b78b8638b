"""What the kernel's own processes ask of the supervisor."""
from __future__ import annotations

from os import dup
from typing import TYPE_CHECKING

from ..common.messages import TURNS

if TYPE_CHECKING:
    from ..common.messages import Message
    from .kernel import Kernel
    from .peer import Peer


def serve(kernel: Kernel, peer: Peer, message: Message) -> None:
    verb, *fields = message
    cell = kernel.cell if kernel.cell and kernel.cell.running else None
    if verb == "call":
        from .calls import ENDED, calls_of, deny
        if cell and cell.count == fields[0]:
            cell.begun = True
            kernel.capture.drain()
            calls_of(cell).make(peer, *fields[1:])
        else:
            deny(peer, ENDED)
    elif verb == "display":
        kernel.capture.drain()
        peer.send(cell and cell.display(fields[0]))
    elif verb == "tools":
        current = cell and cell.count % TURNS == fields[0]
        peer.send(cell.count if cell and current else 0, cell and cell.terms.get("tools"))
    elif verb == "operation":
        kernel.flows[0, fields[0]].on_message(peer, message)
    elif verb == "worker":
        kernel.worker.reconnect(peer)
    elif verb == "output":
        # A cell closed every copy of its stdout or stderr. A socket brings a new pipe along, and
        # a FIFO becomes that pipe itself.
        kernel.capture.watch(peer.fds.pop() if peer.fds else dup(peer.fd), fields[0])
        peer.close()
    else:
        peer.close()
