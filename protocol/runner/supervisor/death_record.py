"""Leaves the last log and the cause of death on disk, for a command that comes later."""
from __future__ import annotations

from time import monotonic
from typing import TYPE_CHECKING

from ..common.files import LINKS, SOCKET, WAKE, remove
from ..common.wire_files import RESULT
from .cleanup import stop_listening

if TYPE_CHECKING:
    from ..common.codec import Json
    from .kernel import Kernel

# How long a dead kernel's supervisor stays up if it could not write them.
UNSAVED_SECONDS = 600.0


def leave_record(kernel: Kernel, death: Json) -> None:
    directory, cell = kernel.directory, kernel.cell
    number, token = (cell.number, cell.token) if cell else (0, "")
    if cell:
        from .journal import sweep
        sweep(directory.path, number, RESULT)
    remove(directory.path + "/lib")
    saved = cell and kernel.journal_of(cell).save(cell.log)
    kernel.save_background()
    if directory.overwrite(directory.record(number, token, death)) and saved or not cell:
        for name in (WAKE, SOCKET, LINKS, "/rpc"):
            remove(directory.path + name)
        stop_listening(kernel)
    else:
        # The disk is full or gone, so the log is served from memory for a while.
        kernel.exit_at = monotonic() + UNSAVED_SECONDS
