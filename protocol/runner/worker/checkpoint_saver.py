"""What a snapshot does: waits for its turn, writes the checkpoint and prunes old ones."""
from __future__ import annotations

import os
from _signal import SIGKILL  # type: ignore[import]
from fcntl import LOCK_EX, LOCK_NB, lockf
from marshal import dumps
from time import monotonic, sleep, time
from typing import TYPE_CHECKING

from ..common import loader, origin
from ..common.checkpoint_places import PREFIX
from ..common.codec import from_json, to_json
from ..common.files import is_private, paths_in, remove
from ..common.machine import process_fields
from ..common.processes import send
from . import context, signals
from .checkpoint_attempts import NO_MEMORY, Attempts, GaveUp, Progress, ticks_of
from .checkpoint_folder import (CODE, COUNTS, STATUS_BYTES, Folder, create, is_locked, phrase,
                                read_counts, read_json, write_status)
from .checkpoint_memory import UNLIMITED, is_in_memory

if TYPE_CHECKING:
    from ..common.codec import Json

# A name is left out if saving it waits this long, or computes this long without writing.
BLOCKED_SECONDS = 3.0
SLOW_SECONDS = 30.0
# Later saves leave it out for this long, unless it has been given another object.
REMEMBER_SECONDS = 60.0
LEFT_OUT = "/left-out"
LONGEST_SECONDS = 900.0
# While the worker is busy, a save is followed by a rest of this many times its processor time.
REST_FACTOR = 19
IDLE_SECONDS = 0.05
TURN_SECONDS = 0.02
# The lock's time of change shows a `restore` that the save goes on.
TOUCH_SECONDS = 1.0
KEEP_SECONDS = 7 * 86400
KEPT_COUNTS = 16
# A checkpoint in memory, as on tmpfs, may take this share of what is free.
MEMORY_SHARE = 0.25


class Unwanted(Exception):
    """A newer snapshot or kernel has taken this one's place, or the checkpoint was removed."""


def identity(name: str) -> str:
    value = context.namespace.get(name)
    return f"{id(value)} {id(type(value))}"


def prune(root: str) -> None:
    """Removes the checkpoints that no kernel has used for a week."""
    for folder in paths_in(root):
        try:
            if os.path.basename(folder).startswith(PREFIX) and is_private(folder) and all(
                    os.lstat(path).st_mtime < time() - KEEP_SECONDS
                    and not (path.startswith(folder + COUNTS) and is_locked(path))
                    for path in [folder, *paths_in(folder)]):
                remove(folder)
        except OSError:
            pass


class Saver:
    def __init__(self, folder: Folder, lock: int, facts: Json, max_bytes: int | None) -> None:
        self.folder = folder
        self.lock = lock
        self.facts = facts
        self.max_bytes = UNLIMITED if max_bytes is None else max_bytes
        self.began = self.touched_at = monotonic()
        self.attempts = Attempts(BLOCKED_SECONDS, SLOW_SECONDS, self.check)

    def check(self) -> None:
        now = monotonic()
        if not os.path.isdir(self.folder.own):
            raise Unwanted
        if now > self.began + LONGEST_SECONDS:
            raise GaveUp(f"saving took more than {LONGEST_SECONDS:g} s")
        if now > self.touched_at + TOUCH_SECONDS:
            self.touched_at = now
            os.utime(self.lock)

    def status(self) -> Json:
        # Opening the file again, and closing it, would release this process's locks.
        try:
            return dict(from_json(os.pread(self.lock, STATUS_BYTES, 0)))
        except (ValueError, TypeError):
            return {}

    def take_turn(self) -> bool:
        try:
            lockf(self.lock, LOCK_EX | LOCK_NB, 1, 0)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def await_turn(self, is_last: bool) -> None:
        activity, active_at = None, monotonic()
        while True:
            now, counts, status = monotonic(), read_counts(self.folder.counts_path), self.status()
            if activity != (activity := (counts, ticks_of(signals.worker))):
                active_at = now
            rested = now >= status.get("rest_until", 0) or (
                now - active_at > max(IDLE_SECONDS, status.get("seconds", 0)))
            has_ended = not send(signals.worker, 0) or process_fields(signals.worker)[:1] == ["Z"]
            has_turn = (rested or is_last or has_ended) and self.take_turn()
            if max(counts[2], self.status().get("snapshot", 0)) > self.facts["snapshot"]:
                raise Unwanted
            if has_turn:
                return
            sleep(min(TURN_SECONDS, self.attempts.next_check()))

    def save(self) -> None:
        from .checkpoint_store import StoreSink, remove_drafts
        from .snapshot import save_namespace
        folder, attempts = self.folder, self.attempts

        def write(progress: Progress, leave_out: dict[str, str]) -> None:
            remove_drafts(folder)
            sink = StoreSink(folder, progress)
            description = save_namespace(sink, self.max_bytes, leave_out)
            progress.only_writing()
            sink.commit(dict(self.facts, kernel=origin.incarnation, description=description))

        if is_in_memory(folder.path):
            stored = sum(map(os.path.getsize, paths_in(folder.path)))
            share = int((attempts.memory.room() + stored) * MEMORY_SHARE)
            self.max_bytes = min(self.max_bytes, max(share, 1 << 20))
        known = {name: entry for name, entry in read_json(folder.own + LEFT_OUT).items()
                 if entry[1] > monotonic() and entry[2] == identity(name)}
        attempts.leave_out.update({name: entry[0] for name, entry in known.items()})
        try:
            attempts.run(write)
        finally:
            remove_drafts(folder)
        if news := {name: [reason, monotonic() + REMEMBER_SECONDS, identity(name)]
                    for name, reason in attempts.leave_out.items() if name not in known}:
            self.keep(LEFT_OUT, to_json({**known, **news}))

    def keep(self, name: str, data: bytes) -> None:
        """Leaves a file for this kernel's later savers, which can do without it."""
        draft = self.folder.own + "/draft"
        try:
            with open(create(draft), "wb") as file:
                file.write(data)
            os.rename(draft, self.folder.own + name)
        except OSError:
            remove(draft)

    def tidy(self) -> None:
        """Done once for each kernel. The bytecode spares later savers most of their work."""
        from .checkpoint_store import sync_folder
        root = os.path.dirname(self.folder.path)
        sync_folder(root)
        prune(root)
        counts = [path for path in paths_in(self.folder.path) if COUNTS in path[len(root):]]
        for path in sorted(counts, key=os.path.getmtime)[:-KEPT_COUNTS]:
            remove(path)
        self.keep(CODE, dumps({
            name: dumps(compile(text, loader.FILE_PREFIX + name, "exec", dont_inherit=True))
            for name, text in loader.sources.items()
            if name.startswith(("worker.snapshot", "worker.checkpoint_"))}))

    def run(self, is_last: bool) -> None:
        failures, problem = 0, ""
        try:
            try:
                self.await_turn(is_last)
                self.save()
            except Unwanted:
                raise
            except Exception as error:
                problem = phrase(error)
                # A cell may be short of memory for a moment, but a full disk stays full.
                failures = self.status().get("failures", 0) + (1 if problem == NO_MEMORY else 2)
            seconds = sum(os.times()[:4])
            if self.take_turn():
                write_status(self.lock, {
                    "snapshot": self.facts["snapshot"], "failures": failures, "problem": problem,
                    "seconds": seconds, "rest_until": monotonic() + REST_FACTOR * seconds})
                if os.path.isdir(self.folder.own) and not os.path.exists(self.folder.own + CODE):
                    self.tidy()
        finally:
            # This also ends whatever a `__reduce__` has started.
            send(0, SIGKILL)
