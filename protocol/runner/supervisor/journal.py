"""A cell's log in `cells/`, and its calls in `rpc/`, for commands to read."""
from __future__ import annotations

import os
from binascii import crc32
from typing import TYPE_CHECKING

from ..common.codec import frame, parse, to_json
from ..common.files import paths_in, remove, write_at
from ..common.wire_files import CALL, REQUEST, RESULT, store

if TYPE_CHECKING:
    from ..common.wire_files import Part
    from .directory import Directory

# Where a frame's verb starts.
VERB = len("~hf1 01234567 ")


def sweep(directory: str, cell: int, keep: str = REQUEST) -> None:
    """Removes all files of cells and calls but one: that cell's REQUEST or RESULT."""
    for path in paths_in(directory + "/cells") + paths_in(directory + "/rpc") if directory else ():
        if path != directory + keep % cell:
            remove(path)


class Journal:
    """The log's file has an event on each line, and is valid JSON once the cell has finished.

    The log stays in memory too, so a write that fails loses nothing.
    """

    def __init__(self, directory: Directory, cell: int, secrets: list[str]) -> None:
        self.directory = directory
        self.cell = cell
        self.secrets = secrets
        self.size = 0
        # Where each event starts in the file, and where the last one ends.
        self.offsets: list[int] = []

    def save(self, log: list[bytes]) -> bool:
        """Appends the events that the file lacks. Returns whether it has them all."""
        if not self.directory.path:
            return False
        path = self.directory.path + RESULT % self.cell
        lines = []
        try:
            intact = 0 < self.size == os.stat(path).st_size
        except OSError:
            intact = False
        if not intact:
            lines.append(b'{"cell":%d,"events":[\n' % self.cell)
            self.size, self.offsets = 0, [len(lines[0])]
        for index in range(len(self.offsets) - 1, len(log)):
            event = log[index]
            if event.startswith(b"call ", VERB):
                # A call is in `rpc/`, and by the time that the cell ends it has been answered.
                event = frame(b"skip", self.cell, index)
            found = event.startswith(b"finished ", VERB) and parse(event[:-1])
            is_last = found and found[3] + len(found[5]) == found[4]
            # Frames hold nothing that JSON would escape.
            lines.append((b'"%b"\n' if is_last else b'"%b",\n') % event[:-1])
            self.offsets.append(self.offsets[-1] + len(lines[-1]))
            if is_last:
                lines.append(b'],"secrets":%b}\n' % to_json(self.secrets_in(log)))
        data = b"".join(lines)
        saved = not data or write_at(path, self.size, data)
        self.size = self.size + len(data) if saved else 0
        return saved

    def secrets_in(self, log: list[bytes]) -> list[str]:
        if not self.secrets:
            return []
        from .secrets import secrets_in
        payloads = [found[5] for event in log if (found := parse(event[:-1]))]
        return secrets_in(b"".join(payloads), self.secrets)

    def refer_to(self, log: list[bytes], events: range, call_ids: dict[int, int]) -> list[Part]:
        """Puts these events in their files, and says where. Empty if the log can't be written."""
        parts: list[Part] = []
        if not self.save(log):
            return parts
        first = events.start
        for index in [*filter(call_ids.__contains__, events), events.stop]:
            if first < index:
                start, end = self.offsets[first], self.offsets[index]
                checksum = crc32(b"".join(log[first:index]))
                parts.append((RESULT % self.cell, start, end - start, checksum, None))
            if index in events and (piece := parse(log[index][:-1])):
                parts.append(store(self.directory.path, CALL % call_ids[index], piece))
            first = index + 1
        return parts
