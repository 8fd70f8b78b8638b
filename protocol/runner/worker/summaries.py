"""Describes a value in a time that does not grow with its size.

Nothing here calls the user's code, not even a metaclass's, except through `other`.
"""
from __future__ import annotations

import sys
from itertools import islice
from typing import Any, Callable, Iterator

SUMMARY_CHARACTERS = 2000
# A longer container's summary begins with its length, since its end will be cut off.
FEW_ITEMS = 10
MOST_DEPTH = 8
LONGEST_BITS = 2000
NONE: Any = type(None)
BRACKETS: list[tuple[Any, str, str]] = [(list, "[", "]"), (tuple, "(", ")"), (dict, "{", "}"),
                                        (set, "{", "}"), (frozenset, "frozenset({", "})")]
SHORT_TYPES = (NONE, bool, float, complex)
# Types of libraries, whose own `repr` is short and calls nothing of the user's.
SHORT_NAMES = ("datetime.date", "datetime.timedelta", "pathlib.PosixPath", "uuid.UUID",
               "numpy.float64", "numpy.float32", "numpy.int64", "numpy.int32", "numpy.bool_")
CONTAINER_NAMES = ("collections.OrderedDict", "collections.defaultdict", "collections.Counter",
                   "collections.deque")


def of_type(kind: type, field: str) -> Any:
    return vars(type)[field].__get__(kind)


def library_type(name: str) -> Any:
    module_name, _, attribute = name.rpartition(".")
    module = sys.modules.get(module_name)
    return vars(module).get(attribute) if type(module) is type(sys) else None


def repr_owner(kind: type) -> type:
    """The class whose `__repr__` a value of this type would use."""
    owner: type = next(base for base in of_type(kind, "__mro__")
                       if "__repr__" in of_type(base, "__dict__"))
    return owner


def is_among(kind: type, kinds: Any) -> bool:
    return any(kind is each for each in kinds)


def shape_of(value: Any) -> str:
    """Arrays and tables are told by their shape. It is empty for anything else."""
    kind = type(value)
    if kind is library_type("numpy.ndarray") or kind is library_type("numpy.memmap"):
        return f"shape {value.shape}, {value.dtype}"
    if kind is library_type("torch.Tensor"):
        return f"shape {tuple(value.shape)}, {value.dtype}, on {value.device}"
    if kind is library_type("pandas.Series") or kind is library_type("polars.Series"):
        return f"{len(value)} values, {value.dtype}"
    if kind is library_type("pandas.DataFrame") or kind is library_type("polars.DataFrame"):
        names = [str(name) if is_among(type(name), (str, int)) else "?"
                 for name in islice(value.columns, SUMMARY_CHARACTERS // 3)]
        return "%d rows x %d columns: " % value.shape + ", ".join(names)
    return ""


def signature_of(function: Any) -> str:
    code = function.__code__
    plain, named = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    names, starred = code.co_varnames, iter(code.co_varnames[named:])
    rest = ["*" + next(starred)] if code.co_flags & 4 else ["*"] * (named > plain)
    options = ["**" + next(starred)] if code.co_flags & 8 else []
    return f"{code.co_name}({', '.join([*names[:plain], *rest, *names[plain:named], *options])})"


class Summariser:
    def __init__(self, other: Callable[[object], str]) -> None:
        """`other` describes a value that has a `__repr__` of its own."""
        self.other = other
        self.short = set(map(id, [*SHORT_TYPES, *map(library_type, SHORT_NAMES)]))
        self.containers = list(map(library_type, CONTAINER_NAMES))

    def summarise(self, value: object) -> str:
        """A text is cut only at the very end, since the host could not mask a part of a secret."""
        text = ""
        for piece in self.pieces(value, 0):
            text += piece[:SUMMARY_CHARACTERS]
            if len(text) >= SUMMARY_CHARACTERS:
                break
        return text[:SUMMARY_CHARACTERS]

    def pieces(self, value: Any, depth: int) -> Iterator[str]:
        kind = type(value)
        owner = kind if kind is int or kind is str or kind is float else repr_owner(kind)
        if owner is str or owner is bytes or owner is bytearray:
            base: Any = owner
            if (size := base.__len__(value)) > SUMMARY_CHARACTERS and not depth:
                yield f"{size} {'characters' if owner is str else 'bytes'}: "
            yield repr(base.__getitem__(value, slice(SUMMARY_CHARACTERS)))
        elif owner is int:
            bits = int.bit_length(value)
            yield int.__repr__(value) if bits <= LONGEST_BITS else f"an integer of {bits} bits"
        elif id(kind) in self.short:
            yield repr(value)
        elif is_among(owner, self.containers) or any(owner is each[0] for each in BRACKETS):
            yield from self.container(value, depth)
        elif owner is object:
            yield f"<{of_type(kind, '__name__')} object>"
        elif issubclass(kind, type):
            yield "class " + of_type(value, "__name__")
        elif kind is type(of_type):
            yield signature_of(value)
        elif shape := shape_of(value):
            yield f"<{of_type(kind, '__name__')}: {shape}>" if depth else shape
        else:
            yield self.other(value)

    def container(self, value: Any, depth: int) -> Iterator[str]:
        """Uses the methods of the builtin type, which a subclass may have replaced."""
        kinds = [*BRACKETS, (repr_owner(type(value)), "[", "]")]
        base, opening, closing = next(each for each in kinds if issubclass(type(value), each[0]))
        size = base.__len__(value)
        if size > FEW_ITEMS and not depth:
            yield f"{size} items: "
        if not size and base in (set, frozenset):
            yield base.__name__ + "()"
            return
        yield opening
        if depth >= MOST_DEPTH and size:
            yield "..."
        else:
            for at, item in enumerate(dict.items(value) if base is dict else base.__iter__(value)):
                yield ", " * bool(at)
                if base is dict:
                    yield from self.pieces(item[0], depth + 1)
                    yield ": "
                yield from self.pieces(item[1] if base is dict else item, depth + 1)
        yield "," * (base is tuple and size == 1) + closing
