"""The names for earlier cells and their values: `_`, `_7`, `Out`, `_i`, `_i7` and `In`.

They are builtins, so that a variable hides them and `globals()` holds only what cells put there.
"""
from __future__ import annotations

import builtins
from typing import Any

from . import sources

VALUE_NAMES = "_", "__", "___"
CODE_NAMES = "_i", "_ii", "_iii"
# Beyond the latest three, a value is kept only if that can't hold much memory or a resource.
SMALL_TYPES = bool, int, float, complex, str, bytes
SMALL_BYTES = 1000
MOST_VALUES = 100

names = vars(builtins)
last_count = 0
# The latest values with their cells' numbers, and the latest cells' code. The newest is first.
values: list[tuple[int, object]] = []
codes = [""] * len(CODE_NAMES)


class Outputs(dict):  # type: ignore[type-arg]
    def __missing__(self, number: object) -> object:
        raise KeyError(f"no value of cell {number} is kept. `Out` has the last three values, and "
                       "earlier numbers and short strings; give others a name")


class Inputs:
    """Acts as a list of the cells' code, in which a cell that is no longer stored is empty."""

    def __len__(self) -> int:
        return last_count + 1 + (f"<cell {last_count + 1}>" in sources.recent)

    def __getitem__(self, at: Any) -> Any:
        numbers = range(len(self))[at]
        if isinstance(numbers, range):
            return [self[number] for number in numbers]
        name = f"<cell {numbers}>"
        return str(sources.recent.get(name) or sources.defining.get(name, ""))

    def __repr__(self) -> str:
        return repr(self[:])


outputs = names.setdefault("Out", Outputs())
names.setdefault("In", Inputs())


def is_small(value: object) -> bool:
    kind = type(value)
    return (kind in SMALL_TYPES or kind.__module__ == "numpy" and kind.__name__.startswith(
        ("float", "int"))) and value.__sizeof__() <= SMALL_BYTES


def drop(number: int) -> None:
    outputs.pop(number, None)
    names.pop(f"_{number}", None)


def is_ours(name: str, old: object) -> bool:
    """`gettext.install` takes `_` over."""
    return names.get(name) is old or names.get(name) is None


def keep_value(count: int, value: object) -> None:
    before = [each for _, each in values] + [None]
    values.insert(0, (count, value))
    for name, old, (_, new) in zip(VALUE_NAMES, before, values):
        if is_ours(name, old):
            names[name] = new
    outputs[count] = names[f"_{count}"] = value
    if len(values) > len(VALUE_NAMES):
        number, oldest = values.pop()
        if not is_small(oldest):
            drop(number)
    if len(outputs) > MOST_VALUES:
        drop(next(iter(outputs)))


def record(count: int, value: object) -> None:
    """Notes the cell that has ended, if it is new."""
    global last_count
    if count == last_count:
        return
    last_count = count
    code = names[f"_i{count}"] = sources.recent.get(f"<cell {count}>", "")
    names.pop(f"_i{count - sources.RECENT_CELLS}", None)
    codes[:] = code, *codes[:-1]
    names.update(zip(CODE_NAMES, codes))
    if value is not None:
        keep_value(count, value)


def forget_values() -> None:
    for name, (_, old) in zip(VALUE_NAMES, values):
        if is_ours(name, old):
            names.pop(name, None)
    values.clear()
    for number in list(outputs):
        drop(number)
