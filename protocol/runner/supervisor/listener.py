"""Accepts connections from commands and from the kernel's own processes."""
from __future__ import annotations

import os
from _socket import socket
from errno import EMFILE
from time import sleep, time
from typing import TYPE_CHECKING

from ..common.files import LINKS, NAME_BYTES, paths_in, remove
from ..common.machine import process_fields
from ..common.sockets import KNOWS_PEERS, credentials, pass_credentials
from .peer import Peer

if TYPE_CHECKING:
    from .directory import Directory
    from .loop import Loop
    from .peer import MessageHandler

# FIFOs of this age belong to a caller that was killed before it could write to `wake`.
ABANDONED_SECONDS = 3600


def is_descendant(pid: int) -> bool:
    """A cell may change its user, and its processes still belong to the kernel."""
    while pid > 1 and pid != os.getpid():
        pid = int((process_fields(pid) or "00")[1])
    return pid == os.getpid()


def allow_more_descriptors() -> None:
    import resource
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft + 1, hard))
    except (OSError, ValueError):
        # The caller waits until another one has left. Without a pause the loop would spin.
        sleep(0.001)


class Listener:
    def __init__(self, loop: Loop, directory: Directory, handler: MessageHandler) -> None:
        # Importing takes a descriptor, so it is too late once they have run out.
        import resource  # noqa: F401
        self.loop = loop
        self.directory = directory
        self.handler = handler
        for listener in directory.listeners:
            self.watch_socket(listener)
        if directory.wake >= 0:
            loop.watch(directory.wake, self.accept_fifos)

    def watch_socket(self, listener: socket) -> None:
        self.loop.watch(listener.fileno(), lambda: self.accept_socket(listener))

    def accept_socket(self, listener: socket) -> None:
        try:
            connection = socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
        except OSError as error:
            if error.errno == EMFILE:
                allow_more_descriptors()
            return
        pid, user = credentials(connection)
        if user != os.geteuid() and not is_descendant(pid):
            return connection.close()
        peer = Peer(self.loop, connection.fileno(), self.handler)
        peer.connection = connection
        if not KNOWS_PEERS and self.directory.address[0] == "@":
            peer.unverified = True
            pass_credentials(connection)

    def accept_fifos(self) -> None:
        """Only the owner of the directory can write to `wake`, so the caller needs no check."""
        name, reader = b"", -1
        try:
            name = os.read(self.directory.wake, NAME_BYTES)
            path = f"{self.directory.path}{LINKS}/{bytes.fromhex(name.decode()).hex()}"
            reader = os.open(path + ".in", os.O_RDONLY | os.O_NONBLOCK)
            writer = os.open(path + ".out", os.O_WRONLY | os.O_NONBLOCK)
        except (OSError, ValueError) as error:
            if reader >= 0:
                os.close(reader)
            if getattr(error, "errno", 0) == EMFILE:
                os.write(self.directory.wake, name)
                return allow_more_descriptors()
        else:
            Peer(self.loop, reader, self.handler, True, writer).outbox.attempt(b"+")
        self.sweep(name.decode("ascii", "replace"))

    def sweep(self, handled: str) -> None:
        """Removes the FIFOs of the caller that was just handled, and abandoned ones."""
        for path in paths_in(self.directory.path + LINKS):
            try:
                if (path.rpartition(".")[0].endswith("/" + handled)
                        or os.stat(path).st_mtime < time() - ABANDONED_SECONDS):
                    remove(path)
            except OSError:
                pass
