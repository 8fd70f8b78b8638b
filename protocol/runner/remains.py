"""Answers for a dead kernel from what it left on disk."""
from __future__ import annotations

from typing import TYPE_CHECKING

from .attach import is_private
from .codec import REPLY_BYTES, SMALLEST_REPLY_BYTES, document, frame, from_json
from .command import answer
from .machine import identity, read_small

if TYPE_CHECKING:
    from .codec import Json


def read_state(path: str) -> Json:
    """The record that `Directory` keeps, or nothing if it is missing or damaged."""
    started, _, record = read_small(path + "/state").partition("\n")
    try:
        return dict(from_json(record.encode()), started=int(started)) if is_private(path) else {}
    except (ValueError, TypeError):
        return {}


def read_log(path: str, cell: int) -> list[bytes]:
    try:
        with open(f"{path}/cells/cell_res_{cell:06}.json", "rb") as file:
            return [line.encode() + b"\n" for line in from_json(file.read())["events"]]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []


def reply_room(path: str, index: int) -> int:
    """Halves each time that the same events are asked for again, as a living kernel's would."""
    room = REPLY_BYTES
    try:
        # Readers of the record stop at the end of its JSON, so a note can follow that.
        with open(path + "/state", "r+b") as file:
            record, _, note = file.read().partition(b"\nasked ")
            if note:
                before, room = map(int, note.split())
                room = max(SMALLEST_REPLY_BYTES, room // 2) if index == before else room
            file.seek(len(record))
            file.write(b"\nasked %20d %20d" % (index, room))
    except (OSError, ValueError):
        pass
    return room


def verdict(state: Json, machine: str, witnessed: Json | None) -> Json:
    """The `gone` document. `machine` is the identity that the kernel was started under."""
    now = identity()
    boot, _, init = machine.partition("/")
    boot_now, _, init_now = now.partition("/")
    rebooted = boot and boot_now and boot != boot_now
    death = state.get("death") or witnessed
    # A shutdown ends processes by signal, so the restart is the better explanation.
    if (rebooted or init and init_now and init != init_now) and (
            not death or death["cause"] == "signal"):
        death = {"cause": "restart",
                 "detail": "the machine rebooted" if rebooted else "the container restarted"}
    # Only a record that was closed, or never left this boot's page cache, has lost no write.
    proven = state.get("death") or boot and boot == boot_now
    detail = "its supervisor vanished" if state else "its files are gone"
    return dict(death or {"cause": "unknown", "detail": detail},
                started=state.get("started") if proven and not rebooted else None)


def report(request: Json, witnessed: Json | None = None) -> None:
    """Prints the followed events and `gone`. `witnessed` is the supervisor's death, if seen."""
    path = request["dir"]
    state = read_state(path)
    if request.get("incarnation") not in (None, state.get("incarnation")):
        state = {}
    cell, index = request.get("follow") or (0, 0)
    events = read_log(path, cell)[index:] if state else []
    last = document(b"gone", verdict(
        state, state.get("machine") or request.get("machine") or "", witnessed))
    if request.get("wire") == "files" and sum(map(len, events)) > SMALLEST_REPLY_BYTES:
        size, room = 0, reply_room(path, index)
        for count, event in enumerate(events):
            size += len(event)
            if count and size > room:
                events, last = events[:count], frame(b"end")
                break
    # The supervisor may have died in mid-line.
    answer(b"\n" + b"".join(events) + last)
