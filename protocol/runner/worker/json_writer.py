"""Writes a value as JSON piece by piece, so that a large one is never in memory twice."""
from __future__ import annotations

from _json import encode_basestring, make_encoder  # type: ignore[attr-defined]
from itertools import islice
from typing import TYPE_CHECKING, Any, Iterable

from ..common.codec import reject
from .channel import Failure
from .json_forms import Items, Members, NoForm, Number, form_of

if TYPE_CHECKING:
    from .channel import Channel

# The host, which holds the whole value in memory, takes no more (`limits::value_bytes`).
MOST_BYTES = 256 << 20
MOST_DEPTH = 200
# The C encoder is given at most this many items, or characters of strings, at once.
BLOCK_ITEMS = 4096
BLOCK_CHARACTERS = 1 << 20
SCALARS = {str, int, float, bool, type(None)}
# A longer key is left out of an error, since a cut one could show a part of a secret.
KEY_CHARACTERS = 60

encode = make_encoder(None, reject, encode_basestring, None, ":", ",", False, False, False)


def flat_text(container: Any, values: Iterable[Any]) -> str:
    """The JSON of a small container of scalars, or nothing if it needs more care."""
    kinds = set(map(type, values))
    if kinds <= SCALARS and (str not in kinds or BLOCK_CHARACTERS >= sum(
            [len(each) for each in values if type(each) is str])):
        try:
            return "".join(encode(container, 0))
        except ValueError:
            # It holds a NaN or an infinity.
            pass
    return ""


def key_text(key: Any) -> str:
    """Numbers, booleans and None become keys as they do in Python's own `json`."""
    try:
        for _ in range(MOST_DEPTH):
            if type(key) in (str, Number):
                return str(key)
            if type(key) in SCALARS:
                return "null" if key != key else "".join(encode(key, 0))
            if type(form := form_of(key)) in (Items, Members):
                break
            key = form
    except (NoForm, ValueError):
        pass
    raise NoForm(f"keyed by a {type(key).__name__}")


class Writer:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        # The keys that lead to the value that is being written, and the ids of what holds it.
        self.path: list[int | str] = []
        self.holders: set[int] = set()

    def emit(self, text: str) -> None:
        # A lone surrogate becomes its JSON escape.
        data = text.encode("utf-8", "backslashreplace")
        if self.channel.written + len(data) > MOST_BYTES:
            raise Failure("too_large", f"the value is more than {MOST_BYTES >> 20} MiB as JSON; "
                                       "write it to a file, and download that")
        self.channel.write(data)

    def write(self, value: Any) -> None:
        kind = type(value)
        if kind is str and len(value) > BLOCK_CHARACTERS:
            self.emit('"')
            for at in range(0, len(value), BLOCK_CHARACTERS):
                self.emit(encode_basestring(value[at:at + BLOCK_CHARACTERS])[1:-1])
            self.emit('"')
        elif kind is float and value - value != 0:
            if value == value:
                raise NoForm("infinite")
            self.emit("null")
        elif kind in SCALARS:
            self.emit("".join(encode(value, 0)))
        elif kind is Number:
            self.emit(value)
        elif (kind is dict and len(value) <= BLOCK_ITEMS and set(map(type, value)) <= {str}
              and (text := flat_text(value, value.values()))):
            self.emit(text)
        else:
            self.write_holder(value)

    def write_holder(self, value: Any) -> None:
        if id(value) in self.holders:
            raise NoForm("a part of itself")
        if len(self.path) >= MOST_DEPTH:
            raise RecursionError
        self.holders.add(id(value))
        kind = type(value)
        form = Items(value) if kind in (list, tuple) else Members(
            value.items()) if kind is dict else value if kind is Members else form_of(value)
        if type(form) is Items:
            self.write_items(form.items)
        elif type(form) is Members:
            self.write_members(form.pairs)
        else:
            self.write(form)
        self.holders.remove(id(value))

    def write_items(self, items: Iterable[Any]) -> None:
        rest, count, size = iter(items), 0, 1
        self.emit("[")
        while block := list(islice(rest, size)):
            if text := flat_text(block, block):
                self.emit("," * bool(count) + text[1:-1])
            else:
                for at, item in enumerate(block, count):
                    self.emit("," * bool(at))
                    self.path.append(at)
                    self.write(item)
                    self.path.pop()
            count += len(block)
            # Rows may be made as they are read, and a block of wide ones would be large.
            size = BLOCK_ITEMS if type(block[-1]) in SCALARS else 16
        self.emit("]")

    def write_members(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        seen: set[str] = set()
        self.emit("{")
        for key, value in pairs:
            name = key_text(key)
            if name in seen:
                raise NoForm("keyed twice by the same text")
            self.emit("," * bool(seen) + encode_basestring(name) + ":")
            seen.add(name)
            self.path.append(name)
            self.write(value)
            self.path.pop()
        self.emit("}")

    def place(self, name: str) -> str:
        return name + "".join(f"[{key!r}]" if len(str(key)) <= KEY_CHARACTERS else "[...]"
                              for key in self.path[:10]) + "..." * (len(self.path) > 10)


def write_json(channel: Channel, name: str, value: object) -> None:
    writer = Writer(channel)
    try:
        writer.write(value)
    except NoForm as error:
        raise Failure("not_json", f"{writer.place(name)} is {error}, so it has no JSON form; "
                                  "convert it in a cell first") from None
    except RecursionError:
        raise Failure("too_large", f"{name} is nested too deeply") from None
    except (Failure, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise Failure("not_json", f"reading {writer.place(name)} raised {error!r}") from None
