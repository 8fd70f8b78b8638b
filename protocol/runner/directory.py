"""A kernel's private directory, and the sockets that its supervisor listens on."""
from __future__ import annotations

import os
from _socket import AF_UNIX, socket
from typing import TYPE_CHECKING

from .attach import abstract_address
from .channel import LINUX, at_address, write_all
from .codec import to_json
from .machine import identity

if TYPE_CHECKING:
    from .codec import Json

# The record is written in full at the start, so that a full disk still has room for the cause.
STATE_BYTES = 1024
BACKLOG = 1024


def listen(address: str) -> socket:
    listener = socket(AF_UNIX)
    try:
        at_address(listener.bind, address)
        listener.listen(BACKLOG)
    except OSError:
        listener.close()
        raise
    return listener


class Directory:
    """`path` is empty where there is nowhere to write."""

    def __init__(self, incarnation: str) -> None:
        self.incarnation = incarnation
        self.machine = identity()
        self.path = ""
        self.address = ""
        self.state = -1
        self.listeners: list[socket] = []

    def create(self, path: str) -> None:
        """Builds it under another name, so that whoever finds it can also connect."""
        path.encode()
        draft = f"{path}.{os.urandom(4).hex()}"
        os.mkdir(draft, 0o700)
        try:
            os.mkdir(draft + "/cells", 0o700)
            os.mkdir(draft + "/rpc", 0o700)
            self.state = os.open(draft + "/state", os.O_WRONLY | os.O_CREAT, 0o600)
            write_all(self.state, self.record(0, None))
            self.listeners.append(listen(draft + "/socket"))
            os.rename(draft, path)
        except OSError:
            from .disposal import remove
            self.close()
            remove(draft)
            raise
        self.path, self.address = path, path + "/socket"

    def take_over(self) -> None:
        """Called by the supervisor: clients learn the pid of whoever listened last."""
        for listener in self.listeners:
            listener.listen(BACKLOG)
        if LINUX:
            try:
                self.listeners.append(listen(abstract_address(self.incarnation)))
                self.address = abstract_address(self.incarnation)
            except OSError:
                pass

    def record(self, started: int, death: Json | None) -> bytes:
        facts = {"incarnation": self.incarnation, "machine": self.machine, "death": death}
        return (b"%020d\n%b" % (started, to_json(facts))).ljust(STATE_BYTES)

    def overwrite(self, data: bytes) -> bool:
        """Replaces the start of the record. One that can't be kept true is removed."""
        if self.state < 0:
            return False
        try:
            os.pwrite(self.state, data, 0)
            return True
        except OSError:
            from .disposal import remove
            remove(self.path + "/state")
            os.close(self.state)
            self.state = -1
            return False

    def close(self) -> None:
        while self.listeners:
            self.listeners.pop().close()
        if self.state >= 0:
            os.close(self.state)
            self.state = -1
