"""Displays that a later one replaces. What has been sent stays, so these are held back a while."""
from __future__ import annotations

from os import getpid, urandom
from time import monotonic
from typing import TYPE_CHECKING, Any

from . import context, displays, signals

if TYPE_CHECKING:
    from ..common.codec import Json

# A cell that keeps redrawing shows its state after this long, and then after twice as long.
FIRST_PAUSE_SECONDS = 10.0
pause = FIRST_PAUSE_SECONDS
due = 0.0
# By display id: the bundle, and whether it replaces one that has been sent.
held: dict[object, tuple[Json, bool]] = {}
# Once a cell has cleared its output, it is likely to do so again.
clearing = False
# Where `%%capture` collects displays.
captured: list[Json] | None = None


def release(updates_too: bool = True) -> None:
    for key, (bundle, is_update) in list(held.items()):
        if (updates_too or not is_update) and held.pop(key, False):
            displays.send(bundle)


def end_cell() -> None:
    global clearing, pause, due
    clearing, pause, due = False, FIRST_PAUSE_SECONDS, 0
    if getpid() == signals.worker:
        release()


def release_if_due() -> None:
    global pause, due
    now = monotonic()
    if due and now > due:
        release()
        pause *= 2
    if now > due:
        due = now + pause


def publish(bundle: Json, display_id: object = None, update: bool = False) -> None:
    if captured is not None:
        captured.append(bundle)
    elif not signals.in_cell or getpid() != signals.worker:
        displays.send(bundle)
    elif display_id is None and not clearing:
        release(False)
        displays.send(bundle)
    else:
        key = object() if display_id is None else display_id
        held[key] = dict(bundle), held[key][1] if key in held else update
        if update:
            release_if_due()


def clear(wait: bool = False) -> None:
    global clearing
    if captured is not None:
        captured.clear()
    elif signals.in_cell:
        release_if_due()
        held.clear()
        clearing = True


class DisplayHandle:
    def __init__(self, display_id: object) -> None:
        self.display_id = urandom(16).hex() if display_id is True else display_id

    def __repr__(self) -> str:
        return f"<DisplayHandle display_id={self.display_id}>"

    def display(self, value: Any, raw: bool = False, update: bool = False, **_: object) -> None:
        if bundle := value if raw else displays.bundle_of(value):
            publish(bundle, self.display_id, update)

    def update(self, value: Any, raw: bool = False, **_: object) -> None:
        self.display(value, raw, True)


def display(objects: tuple[object, ...], raw: bool, options: Json) -> DisplayHandle | None:
    """The builtin `display`, when it is given more options than `raw`."""
    if options.get("clear"):
        clear()
    handle = DisplayHandle(options.get("display_id") or None)
    for each in objects:
        handle.display(each, raw, bool(options.get("update")))
    return handle if handle.display_id else None


displays.publish = publish
context.after_cell["displays"] = end_cell
