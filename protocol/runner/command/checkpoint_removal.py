"""Removes a checkpoint, and stops the processes that are saving into it."""
from __future__ import annotations

from _signal import SIGKILL  # type: ignore[import]
from time import sleep
from typing import TYPE_CHECKING, Callable

from ..common.checkpoint_places import folders
from ..common.files import is_private, paths_in, read_small, remove
from ..common.processes import SAVER, send

if TYPE_CHECKING:
    from ..common.codec import Json

CHECKS = 200
CHECK_SECONDS = 0.005


def remove_checkpoint(setting: Json, lock_holder: Callable[[int], int]) -> None:
    for folder in folders(setting):
        if is_private(folder):
            for path in paths_in(folder):
                try:
                    with open(path + "/lock", "rb") as lock:
                        # Once its folder is gone a saver can write nothing, and ends by itself.
                        remove(path)
                        for _ in range(CHECKS):
                            pid = lock_holder(lock.fileno())
                            if read_small(f"/proc/{pid}/comm").strip() != SAVER:
                                break
                            send(-pid, SIGKILL)
                            sleep(CHECK_SECONDS)
                except OSError:
                    pass
            remove(folder)
