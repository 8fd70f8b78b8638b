"""Counts what has changed the variables, and decides when to take a snapshot of them."""
from __future__ import annotations

import os
from fcntl import LOCK_EX, LOCK_NB, lockf
from marshal import loads
from os import pwrite
from select import POLLIN, poll
from time import monotonic, sleep
from typing import TYPE_CHECKING, Callable

from ..common import loader, origin
from ..common.descriptors import write_all
from ..common.machine import process_fields
from . import context, signals
from .checkpoint_folder import (CODE, LOCK, Folder, Unusable, phrase, read_counts, read_json,
                                safe_folders)
from .checkpoint_fork import take_snapshot

if TYPE_CHECKING:
    from ..common.codec import Json

# Snapshots may cost this share of the time. So a cell that takes 25 times the cost earns its own.
SHARE = 1 / 25
# Beside the pause, a snapshot costs a fault and a copy for each page that the worker then writes.
FAULT_SECONDS = 4e-6
# The copy's own start and end, which take a processor from the cells where those are few.
COPY_SECONDS = 0.012
# A snapshot that follows another this closely first waits as long, in case a third replaces it.
QUICK_SECONDS = 0.02
NICENESS = 5
# So many quick cells in a row each get a snapshot: fewer if these would take longer than this.
MOST_BURST = 12
LEAST_BURST = 3
BURST_SECONDS = 0.25
# A kernel with unsaved cells counts as idle after this many times the pause, or this long.
IDLE_FACTOR = 10
IDLE_SECONDS = 0.01
# The savers' status is read at most this often, and a folder that failed is tried this often.
LOOK_SECONDS = 0.02
RETRY_SECONDS = 1.0
# So many failures in a row are worth a note.
FAILURES = 2


def tell(note: str) -> None:
    try:
        write_all(2, f"Note: {note}\n".encode("utf-8", "replace"))
    except OSError:
        pass


class Checkpointing:
    def __init__(self, setting: Json, cells: int) -> None:
        """`cells` have ended before any asked for checkpoints."""
        self.setting = setting
        self.folder: Folder | None = None
        self.cells, self.values, self.snapshots = cells, 0, 0
        # Set by `restore`: the kernel that had the variables, and the cell that they came from.
        self.predecessor = ""
        self.restored_cell = 0
        self.unsaved = self.told = self.told_of_disk = False
        # Why nothing can be saved now.
        self.problem = ""
        self.tokens = float(MOST_BURST)
        self.cost = self.pause = 0.001
        # The worker's page faults and resident pages at the latest snapshot.
        self.faults = self.pages = 0
        self.refilled_at = self.look_at = self.retry_at = self.taken_at = 0.0
        # When the bucket next holds a token, and how long a quiet kernel waits without one.
        self.token_at = 0.0
        self.idle_milliseconds = 0
        self.poller, self.polled = poll(), -1
        context.mid_cell = False
        if cells:
            self.note_change()

    def configure(self, setting: Json) -> None:
        if setting != self.setting:
            self.setting, self.folder, self.retry_at = setting, None, 0.0

    def claim(self) -> None:
        """Takes the first folder that works, and otherwise sets `problem`."""
        self.folder, self.retry_at = None, monotonic() + RETRY_SECONDS
        found, problems = safe_folders(self.setting)
        for folder in found:
            try:
                folder.claim(False)
                return self.adopt(folder)
            except (OSError, Unusable) as error:
                problems.append(f"{os.path.dirname(folder.path)} can't be used: {phrase(error)}")
                if isinstance(error, Unusable):
                    break
        self.problem = "; ".join(problems) or "the checkpoint's id or directory is not valid"

    def adopt(self, folder: Folder) -> None:
        self.write_counts(folder)
        self.folder, self.problem = folder, ""

    def write_counts(self, folder: Folder) -> None:
        folder.write_counts(b"%20d %20d %20d %-32b" % (
            self.cells, self.values, self.snapshots, self.predecessor.encode() or b"-"))

    def note_change(self) -> None:
        self.unsaved = True
        try:
            if self.folder:
                self.write_counts(self.folder)
            elif monotonic() >= self.retry_at:
                self.claim()
        except OSError as error:
            self.folder, self.problem = None, phrase(error)

    def note_cell(self) -> None:
        """Each cell's report waits for this, so it writes only the count that has changed."""
        try:
            if self.folder and self.folder.has_counts():
                pwrite(self.folder.counts, b"%20d" % self.cells, 0)
                self.unsaved = True
                return
        except OSError:
            pass
        self.note_change()

    def end_cell(self, count: int) -> None:
        """A cell that the kernel's end has cut short does not count."""
        if not signals.leaving:
            self.cells, context.mid_cell = count, False
            self.note_cell()
            if not self.told and (now := monotonic()) >= self.look_at:
                self.look_at = now + LOOK_SECONDS
                self.tell_of_failure()

    def end_change(self) -> None:
        """After `set` or `load`. A kernel that has run no cell is ended without warning."""
        self.values += 1
        self.note_change()
        if monotonic() >= self.token_at or not self.cells:
            self.snapshot()

    def tell_of_failure(self) -> None:
        status = read_json(self.folder.own + LOCK) if self.folder else {}
        problem = self.problem or status.get("failures", 0) >= FAILURES and status["problem"]
        if problem:
            self.told = True
            tell(f"Holdfast can't save a checkpoint ({problem}), so new variables would not "
                 "outlive this kernel.")
        elif not self.told_of_disk and origin.made and not (
                origin.checkpoints or self.setting.get("dir")):
            self.told_of_disk = True
            tell("this machine was made without a volume for checkpoints, so variables would not "
                 "outlive it. It gets one only if checkpoints are on in the call that makes it, "
                 "and on Kubernetes only from a default StorageClass.")

    def between_cells(self, orders: int | None) -> None:
        """Unless `orders` is None, this may wait a moment for that descriptor."""
        if context.mid_cell or not (self.unsaved and self.folder):
            return
        if monotonic() < self.token_at:
            if orders is None:
                return
            if orders != self.polled:
                self.poller, self.polled = poll(), orders
                self.poller.register(orders, POLLIN)
            if self.poller.poll(self.idle_milliseconds):
                return
        self.snapshot()

    def finish(self) -> None:
        """Threads and tasks may have changed the variables since the latest cell."""
        if (self.cells or self.values) and not context.mid_cell:
            self.snapshot(True)

    def snapshot(self, is_last: bool = False) -> None:
        start = monotonic()
        try:
            if self.folder and not os.path.exists(self.folder.own + LOCK):
                self.folder = None
                if not is_last:
                    self.claim()
            if not self.folder:
                return
            folder = self.folder
            self.snapshots += 1
            take_snapshot(lambda: self.enlist(folder, is_last), [])
            # An older snapshot that still waits for its turn sees this, and leaves.
            self.write_counts(folder)
            self.problem = ""
        except (OSError, MemoryError) as error:
            self.problem = phrase(error)
        self.unsaved = False
        self.spend_token(start)

    def spend_token(self, start: float) -> None:
        """For a snapshot that began at `start`. It settles all that the next cells need to know."""
        self.tokens += (start - self.refilled_at) * SHARE / self.cost
        burst = min(MOST_BURST, max(LEAST_BURST, BURST_SECONDS / self.cost))
        self.tokens = max(0.0, min(burst, self.tokens) - 1)
        self.refilled_at = self.taken_at = monotonic()
        # One slow fork may be chance, so the estimate rises by steps.
        self.pause = min(self.refilled_at - start, 4 * self.pause)
        self.cost = self.pause + COPY_SECONDS + FAULT_SECONDS * self.pages_copied()
        self.token_at = self.refilled_at + (1 - self.tokens) * self.cost / SHARE
        self.idle_milliseconds = round(max(IDLE_SECONDS, IDLE_FACTOR * self.pause) * 1000)

    def pages_copied(self) -> int:
        """An estimate for the time since the previous snapshot."""
        if not (fields := process_fields("self")):
            return 0
        faults, pages = int(fields[7]), int(fields[21])
        copied = min(self.pages, faults - self.faults - max(0, pages - self.pages))
        self.faults, self.pages = faults, pages
        return max(0, copied)

    def enlist(self, folder: Folder, is_last: bool) -> Callable[[], None]:
        """Runs in the copy before the worker goes on, so that a `restore` knows to wait for it."""
        lock = os.open(folder.own + LOCK, os.O_RDWR)
        lockf(lock, LOCK_EX | LOCK_NB, 1, self.snapshots)

        def save() -> None:
            os.nice(NICENESS)
            if monotonic() < self.taken_at + QUICK_SECONDS and not is_last:
                sleep(QUICK_SECONDS)
                if read_counts(folder.counts_path)[2] > self.snapshots:
                    return
            if os.path.exists(folder.own + CODE):
                with open(folder.own + CODE, "rb") as code:
                    loader.bytecode.update(loads(code.read()))
            from .checkpoint_saver import Saver
            facts = {"cells": self.cells, "values": self.values, "snapshot": self.snapshots,
                     "cell": self.cells or self.restored_cell}
            Saver(folder, lock, facts, self.setting.get("max_bytes")).run(is_last)

        return save
