"""The files in `cells/` and `rpc/`. The supervisor works from memory, so a write may fail."""
from __future__ import annotations

import os

from .channel import write_all


def publish(path: str, data: bytes) -> bool:
    """Writes a file that is either whole or absent."""
    folder, _, name = path.rpartition("/")
    draft = f"{folder}/.{name}.tmp"
    try:
        fd = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        try:
            write_all(fd, data)
        finally:
            os.close(fd)
        os.rename(draft, path)
        return True
    except OSError:
        discard(draft)
        return False


def discard(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        pass


class Journal:
    def __init__(self, path: str, cell: int) -> None:
        self.path = path
        self.cell = cell
        self.request = f"{path}/cells/cell_req_{cell:06}.json"
        self.result = f"{path}/cells/cell_res_{cell:06}.json"
        self.saved = False

    def sweep(self, keep: str = "") -> None:
        for folder in (self.path + "/cells", self.path + "/rpc"):
            try:
                for name in os.listdir(folder):
                    if f"{folder}/{name}" != keep:
                        discard(f"{folder}/{name}")
            except OSError:
                pass

    def save_request(self, data: bytes) -> None:
        publish(self.request, data)

    def save_log(self, events: list[bytes]) -> None:
        # Frames hold nothing that JSON would escape.
        lines = b'",\n"'.join([event[:-1] for event in events])
        self.saved = publish(self.result, b'{"cell":%d,"events":[\n"%b"]}\n' % (self.cell, lines))

    def save_rpc(self, kind: str, call: int, data: bytes) -> None:
        publish(f"{self.path}/rpc/{kind}_{call:06}", data)
