"""Answers for a dead kernel from what it left on disk."""
from __future__ import annotations

from typing import TYPE_CHECKING

from ..common import origin
from ..common.codec import REPLY_BYTES, SMALLEST_REPLY_BYTES, document, frame, from_json
from ..common.files import STATE
from ..common.job import JOB, death_with
from ..common.machine import identity
from ..common.wire_files import RESULT
from .reach import read_state
from .stdio import answer

if TYPE_CHECKING:
    from ..common.codec import Json


def read_log(path: str, cell: int) -> tuple[list[bytes], list[str]]:
    """A cell's events, and the secrets that the host needs in order to mask them."""
    try:
        with open(path + RESULT % cell, "rb") as file:
            log = from_json(file.read())
        return [line.encode() + b"\n" for line in log["events"]], log.get("secrets", [])
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return [], []


def reply_room(path: str, index: int) -> int:
    """Halves each time that the same events are asked for again, as a living kernel's would."""
    room = REPLY_BYTES
    try:
        # Readers of the record stop at the end of its JSON, so a note can follow that.
        with open(path + STATE, "r+b") as file:
            record, _, note = file.read().partition(b"\nasked ")
            if note:
                before, room = map(int, note.split())
                room = max(SMALLEST_REPLY_BYTES, room // 2) if index == before else room
                if index == 0 < before:
                    # Another call begins, whose replies may not be capped.
                    room = REPLY_BYTES
            file.seek(len(record))
            file.write(b"\nasked %20d %20d" % (index, room))
    except (OSError, ValueError):
        pass
    return room


def verdict(state: Json, machine: str, observed: Json | None) -> Json:
    """The `gone` document. `machine` is the identity that the kernel was started under."""
    machine, _, job = machine.partition(" ")
    boot, *container = machine.split("/")
    boot_now, *container_now = identity().partition(" ")[0].split("/")
    restarted = any(then and now and then != now for then, now in zip(container, container_now))
    rebooted = boot and boot_now and boot != boot_now
    death = state.get("death") or observed
    if JOB and job and not death:
        death = death_with(job)
    # A shutdown ends processes by signal, so the restart is the better explanation.
    if (rebooted or restarted) and (not death or death["cause"] == "signal"):
        # Holdfast restarts no machine that it made, so a sibling has made this one since.
        death = {"cause": "removed" if origin.made and not state else "restart",
                 "detail": "the machine rebooted" if rebooted else "the container restarted"}
    # `state` can have lost writes, unless it names the death or was written since this boot.
    proven = state.get("death") or boot and boot == boot_now
    detail = "its supervisor vanished" if state else "its files are gone"
    return dict(death or {"cause": "unknown", "detail": detail},
                started=state.get("started") if proven and not rebooted else None)


def report(request: Json, observed: Json | None = None) -> None:
    """Prints the followed events and `gone`. `observed` is how the supervisor died, if known."""
    path = request["dir"]
    state = read_state(path)
    if request.get("incarnation") not in (None, state.get("incarnation")):
        state = {}
    cell, index = request.get("follow") or (0, 0)
    events, secrets = read_log(path, cell) if state else ([], [])
    del events[:index]
    last = document(b"gone", verdict(
        state, state.get("machine") or request.get("machine") or "", observed))
    if request.get("wire") == "files" and sum(map(len, events)) > SMALLEST_REPLY_BYTES:
        size, room = 0, reply_room(path, index)
        for count, event in enumerate(events):
            size += len(event)
            if count and size > room:
                events, last = events[:count], frame(b"end")
                break
    # The newline ends any frame that the supervisor was printing when it died.
    first = document(b"secrets", {"secrets": secrets, "token": state.get("token", "")})
    answer(b"\n" + first + b"".join(events) + last)
