"""Tells which attributes of the user's modules have changed since their import."""
from __future__ import annotations

import sys
from _weakref import ref
from marshal import dumps
from typing import TYPE_CHECKING, Any, Dict, Iterable, List, Tuple

from . import context

if TYPE_CHECKING:
    # Which object it is, a hash of what it holds, and what keeps those two meaningful.
    Print = Tuple[int, int, List[object]]
    Prints = Dict[str, Print]

ASSIGNED, ALTERED, DELETED = "assigned", "altered", "deleted"
# Only so many objects under each attribute are looked at, which keeps an import quick.
MOST_OBJECTS = 1000
NUMBERS = set(map(id, (int, float, complex, bool, type(None))))
COLLECTIONS = list, tuple, set, frozenset
NAMESPACES = "SimpleNamespace", "Namespace"
# By a module's name: a weak reference to it, and its attributes as its import left them.
baselines: dict[str, tuple[Any, Prints]] = {}


def attributes(space: Any) -> dict[str, Any]:
    return {name: value for name, value in list(space.items())
            if type(name) is str and not name.startswith("__")}


def mark(value: Any, held: list[object]) -> int:
    """A freed object's id is used again, but holding the object would keep its resources."""
    kind = type(value)
    if kind is str or kind is bytes:
        return hash(value) + (kind is str)
    if id(kind) in NUMBERS:
        return hash(dumps(value, 2))
    if kind.__name__ == "ndarray" and kind.__module__ == "numpy":
        # An array with a weak reference can't be resized.
        return hash((id(value), value.shape, value.flat[:MOST_OBJECTS].tobytes()))
    if kind.__weakrefoffset__:
        # While it is held, this is the one reference that `ref` gives for the object.
        held.append(ref(value))
        return id(held[-1])
    if getattr(kind, "__hash__") not in (None, object.__hash__) and not issubclass(kind, tuple):
        # It is a small value, such as a path or a date.
        held.append(value)
    return id(value)


def parts_of(value: Any, module: str) -> tuple[int, Iterable[Any]]:
    """How many parts it has, and those. No method of the user's is called."""
    kind = type(value)
    if issubclass(kind, dict):
        return dict.__len__(value), (each for pair in dict.items(value) for each in pair)
    for base in COLLECTIONS:
        if issubclass(kind, base):
            return getattr(base, "__len__")(value), getattr(base, "__iter__")(value)
    if issubclass(kind, type):
        space = vars(value) if vars(value).get("__module__") == module else {}
    elif kind.__dictoffset__ and (kind.__name__ in NAMESPACES
                                  or vars(kind).get("__module__") in context.imported):
        space = object.__getattribute__(value, "__dict__")
    else:
        return 0, ()
    return parts_of(attributes(space), module)


def print_of(value: Any, module: str) -> Print:
    held: list[object] = []
    marks: list[int] = []
    queue = [value]
    try:
        for each in queue:
            size, parts = parts_of(each, module)
            marks += mark(each, held), size
            if size:
                queue += [part for _, part in zip(range(MOST_OBJECTS - len(queue)), parts)]
    except Exception:
        # A thread may change it meanwhile, and a metaclass may do anything.
        marks.append(id(value))
    return marks[0], hash(tuple(marks)), held


def prints_of(module: Any, name: str) -> Prints:
    # Importing a submodule sets an attribute of its package.
    return {key: print_of(value, name) for key, value in attributes(vars(module)).items()
            if value is not sys.modules.get(f"{name}.{key}", module)}


def differences(before: Prints, now: Prints) -> dict[str, str]:
    found = {key: DELETED for key in before if key not in now}
    for key, (identity, contents, _) in now.items():
        if key not in before or identity != before[key][0]:
            found[key] = ASSIGNED
        elif contents != before[key][1]:
            found[key] = ALTERED
    return found


class Importing:
    """Surrounds the run of a module's file."""

    def __init__(self, module: Any, name: str) -> None:
        self.module, self.name = module, name

    def __enter__(self) -> None:
        known, baseline = baselines.get(self.name, (type(None), {}))
        self.baseline = baseline if known() is self.module else {}
        self.before = prints_of(self.module, self.name)

    def __exit__(self, *_: object) -> None:
        now = prints_of(self.module, self.name)
        # What a cell did is still its change if a reload has left it as it was.
        for key in set(differences(self.baseline, self.before)) - set(
                differences(self.before, now)):
            now.pop(key, None)
            if key in self.baseline:
                now[key] = self.baseline[key]
        baselines[self.name] = ref(self.module), now


def changes() -> dict[str, dict[str, str]]:
    """For each module that is still in use, what has happened to which attribute."""
    return {name: differences(baseline, prints_of(module, name))
            for name, (known, baseline) in list(baselines.items())
            if (module := known()) is not None and sys.modules.get(name) is module}
