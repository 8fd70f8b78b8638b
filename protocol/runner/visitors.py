"""What processes other than an attaching command ask of the supervisor."""
from __future__ import annotations

from errno import EMFILE
from os import getpid
from time import sleep
from typing import TYPE_CHECKING

from .calls import ENDED, calls_of, deny
from .channel import TURNS
from .machine import process_fields

if TYPE_CHECKING:
    from .channel import Message
    from .loop import Peer
    from .supervisor import Supervisor


def is_descendant(pid: int) -> bool:
    """A cell may change its user, and is still the kernel's."""
    while pid > 1 and pid != getpid():
        pid = int((process_fields(pid) or "00")[1])
    return pid == getpid()


def survive_accept(error: OSError) -> None:
    """Out of descriptors, a visitor stays in the backlog until another one has left."""
    if error.errno == EMFILE:
        import resource
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (soft + 1, hard))
        except (OSError, ValueError):
            # The listener stays readable, so the loop would spin.
            sleep(0.001)


def serve_command(kernel: Supervisor, peer: Peer, verb: str, incarnation: str | None) -> None:
    if incarnation in (None, kernel.directory.incarnation):
        if verb == "dispose":
            from .ending import remove_directory
            kernel.end("closed")
            remove_directory(kernel)
        peer.outbox.attempt(b".")
    peer.close()


def serve(kernel: Supervisor, peer: Peer, message: Message) -> None:
    verb, *fields = message
    cell = kernel.cell if kernel.cell and kernel.cell.running else None
    if verb == "call":
        if cell and cell.count == fields[0]:
            cell.begun = True
            kernel.capture.drain()
            calls_of(cell).make(peer, *fields[1:])
        else:
            deny(peer, ENDED)
    elif verb == "display":
        kernel.capture.drain()
        peer.send(not cell or cell.display(fields[0]))
    elif verb == "tools":
        current = cell and cell.count % TURNS == fields[0]
        peer.send(cell.count if cell and current else 0, cell and cell.terms.get("tools"))
    elif verb == "worker":
        # A cell closed the worker's pipes, and this connection takes their place.
        kernel.reports.close()
        kernel.reports, kernel.orders, peer.handler = peer, peer.outbox, kernel.on_report
    elif verb == "output":
        # A cell closed every copy of its stdout or stderr.
        kernel.capture.watch(peer.fds.pop(), fields[0])
        peer.close()
    elif verb in ("probe", "dispose"):
        serve_command(kernel, peer, verb, fields[0])
    else:
        peer.close()
