"""The obvious JSON forms of values that are not plain. No library is imported to find them."""
from __future__ import annotations

import sys
from typing import Any, Iterable, Iterator

# Arrays and tables become Python objects this many values at a time, which keeps memory flat.
BLOCK_VALUES = 16384
SEQUENCES = ("collections.deque", "array.array", "collections.UserList", "pandas.Index",
             "pandas.api.extensions.ExtensionArray", "polars.Series")
TEXTS = ("pathlib.PurePath", "uuid.UUID", "collections.UserString", "pandas.Period")


class NoForm(Exception):
    """Its text says what the value is, as in "x is a set"."""


class Items:
    """A JSON array whose items come as they are needed."""

    def __init__(self, items: Iterable[Any]) -> None:
        self.items = items


class Members:
    """A JSON object whose keys need not be strings yet."""

    def __init__(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        self.pairs = pairs


class Number(str):
    """The digits of a number that a float would round."""


def is_a(value: object, *names: str) -> bool:
    """A value can belong only to a library that has been imported."""
    for name in names:
        module, _, attribute = name.rpartition(".")
        kind = getattr(sys.modules.get(module), "__dict__", {}).get(attribute)
        if isinstance(kind, type) and isinstance(value, kind):
            return True
    return False


def array_rows(array: Any) -> Iterator[Any]:
    """`tolist` would turn times into integers, and records into tuples without their names."""
    row = array.size // max(1, len(array))
    if row > BLOCK_VALUES or array.dtype.kind in "MmV":
        yield from array
    else:
        step = BLOCK_VALUES // max(1, row)
        for at in range(0, len(array), step):
            yield from array[at:at + step].tolist()


def numpy_form(value: Any) -> Any:
    numpy = sys.modules["numpy"]
    if is_a(value, "numpy.ndarray"):
        if is_a(value, "numpy.ma.core.MaskedConstant"):
            return None
        if is_a(value, "numpy.matrix"):
            # A row of a matrix is a matrix again.
            value = numpy.asarray(value)
        return Items(array_rows(value)) if value.ndim else value[()]
    if value.dtype.names:
        return Members((name, value[name]) for name in value.dtype.names)
    if value.dtype.kind == "M":
        return None if numpy.isnat(value) else str(value)
    if value.dtype.kind == "f":
        return float(value)
    if value.dtype.kind in "biuU":
        return value.item()
    raise NoForm(f"a {type(value).__name__}")


def has_labels(index: Any) -> bool:
    """Whether an index says more than where a row once stood."""
    return any(name is not None for name in index.names) or bool(
        len(index) and index.dtype.kind not in "iu")


def repeats_columns(frame: Any) -> bool:
    """`set_index(..., drop=False)` leaves columns that say the same as the index."""
    index, columns = frame.index, list(frame.columns)
    return all(name is not None and columns.count(name) == 1
               and index.get_level_values(level).equals(
                   sys.modules["pandas"].Index(frame.iloc[:, columns.index(name)]))
               for level, name in enumerate(index.names))


def pandas_records(frame: Any) -> Iterator[Any]:
    """An index with labels becomes columns, so that no data is lost."""
    step = max(1, BLOCK_VALUES // max(1, frame.shape[1]))
    labelled = has_labels(frame.index) and not repeats_columns(frame)
    for name in frame.index.names if labelled else ():
        if name is not None and name in list(frame.columns):
            raise NoForm(f"a data frame in which both the index and a column are named {name!r}")
    for at in range(0, len(frame), step):
        block = frame.iloc[at:at + step]
        block = block.reset_index() if labelled else block
        names = list(block.columns)
        columns = [block.iloc[:, column].tolist() for column in range(len(names))]
        record = dict if len(set(names)) == len(names) else Members
        for row in zip(*columns) if names else [()] * len(block):
            yield record(zip(names, row))


def library_form(value: Any) -> Any:
    if is_a(value, "numpy.ndarray", "numpy.generic"):
        return numpy_form(value)
    if is_a(value, "pandas.DataFrame"):
        return Items(pandas_records(value))
    if is_a(value, "pandas.Series"):
        return Members(value.items()) if has_labels(value.index) else Items(value)
    if is_a(value, "polars.DataFrame"):
        return Items(value.iter_rows(named=True))
    if is_a(value, "pyarrow.Table"):
        return Items(row for batch in value.to_batches(BLOCK_VALUES) for row in batch.to_pylist())
    if is_a(value, *SEQUENCES):
        return Items(value)
    if is_a(value, *TEXTS):
        return str(value)
    raise NoForm(f"of type {type(value).__name__}")


def form_of(value: Any) -> Any:
    """A value that is one step nearer to plain JSON. Raises NoForm if there is none."""
    kind = type(value)
    if kind.__name__ in ("NAType", "NaTType") and kind.__module__.startswith("pandas"):
        return None
    if is_a(value, "enum.Enum"):
        return value.value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int.__int__(value)
    if isinstance(value, float):
        return float.__float__(value)
    if isinstance(value, (list, tuple, range)):
        return Items(value)
    if isinstance(value, dict) or is_a(value, "_collections_abc.Mapping"):
        return Members(value.items())
    if is_a(value, "datetime.date", "datetime.time"):
        return value.isoformat()
    if is_a(value, "decimal.Decimal"):
        return Number(value) if value.is_finite() else float(value)
    if hasattr(kind, "__dataclass_fields__"):
        return Members((field.name, getattr(value, field.name))
                       for field in sys.modules["dataclasses"].fields(value))
    if isinstance(value, (set, frozenset)):
        raise NoForm("a set")
    return library_form(value)
