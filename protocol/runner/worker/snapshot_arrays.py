"""Saves numpy arrays without a copy, and keeps the memory that they share."""
from __future__ import annotations

import sys
from typing import Any, Callable

from .snapshot_builders import Lost, builder, globals_of, with_state
from .standard_library import StandardLibrary

with StandardLibrary():
    from importlib import import_module

# Smaller data stays in the stream, since each buffer is a file of its own.
LARGE_BYTES = 1 << 20
PLAIN_KINDS = "biufcmMSUO"
# While a checkpoint loads, this reads the buffer with the given number into the given memory.
read_buffer: Callable[[int, Any], None]


def root_of(array: Any) -> Any:
    """The array that holds the memory. `as_strided` puts another object in between."""
    ndarray = sys.modules["numpy"].ndarray
    while True:
        base = array.base
        if type(base) is memoryview:
            base = base.obj
        elif type(base).__name__ == "DummyArray":
            base = base.base
        if not isinstance(base, ndarray):
            return array
        array = base


def plain(array: Any) -> Any:
    ndarray = sys.modules["numpy"].ndarray
    return array if type(array) is ndarray else ndarray.view(array, ndarray)


def axes_of(array: Any) -> list[int]:
    """The order of axes in memory."""
    if array.flags.c_contiguous:
        return list(range(array.ndim))
    return sorted(range(array.ndim), key=lambda axis: -int(array.strides[axis]))


def address(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def raw_bytes(array: Any) -> Any:
    return array.reshape(-1).view("u1")


def ask_for_huge_pages(wanted: bool) -> bool:
    """Returns whether numpy did so far."""
    core = globals_of("numpy._core._multiarray_umath") or globals_of("numpy.core._multiarray_umath")
    return bool(core.get("_set_madvise_hugepage", bool)(wanted))


@builder
def make_array(kind: Any, dtype: Any, shape: Any, strides: Any, data: Any) -> Any:
    """The array owns its memory, as the saved one did. `data` may be a buffer's number."""
    ndarray = import_module("numpy").ndarray
    # Asking for huge pages can stall for several times as long as the read takes.
    advised = type(data) is int and ask_for_huge_pages(False)
    try:
        array = ndarray.__new__(kind or ndarray, shape, dtype, strides=strides)
    finally:
        if advised:
            ask_for_huge_pages(True)
    if data is not None:
        memory = memoryview(raw_bytes(plain(array).transpose(axes_of(array))))
        if type(data) is int:
            read_buffer(data, memory)
        else:
            memory[:] = data
    return array


@builder
def make_view(kind: Any, dtype: Any, shape: Any, strides: Any, root: Any, offset: int) -> Any:
    ndarray = import_module("numpy").ndarray
    if not isinstance(root, ndarray):
        return ndarray.__new__(kind or ndarray, shape, dtype, root, offset, strides)
    # A view may be older than its base's read-only flag.
    locked = root.flags.owndata and not root.flags.writeable
    if locked:
        root.flags.writeable = True
    memory = root if root.flags.c_contiguous else plain(root).transpose(axes_of(root))
    view = ndarray.__new__(kind or ndarray, shape, dtype, memory, offset, strides)
    if locked:
        root.flags.writeable = False
    return view


@builder
def fill_array(array: Any, state: Any) -> None:
    items, attributes, writeable = state
    if items:
        flat = plain(array).transpose(axes_of(array)).reshape(-1)
        for at, item in enumerate(items):
            flat[at] = item
    if attributes:
        vars(array).update(attributes)
    if not writeable:
        array.flags.writeable = False


def is_rebuilt(array: Any) -> bool:
    """Whether memory and attributes are all there is to it. Others go by their own `__reduce__`."""
    kind, ndarray = type(array), sys.modules["numpy"].ndarray
    return (not array.dtype.hasobject or array.dtype.kind == "O") and (
        kind is ndarray or kind is globals_of("numpy.ma").get("MaskedArray")
        or kind.__reduce__ is ndarray.__reduce__ and kind.__reduce_ex__ is ndarray.__reduce_ex__)


def reduce_array(array: Any, keep: Callable[[Any], int], use: Callable[[Any, bool], None]) -> Any:
    """`keep` takes a large buffer. `use` learns whose memory it is, and whether that is copied."""
    root = root_of(array)
    holder = root.base.obj if type(root.base) is memoryview else root.base
    if type(holder).__name__ == "mmap":
        raise Lost("a memory-mapped array")
    if not is_rebuilt(array):
        use(root, True)
        return NotImplemented
    dtype, bare = array.dtype, plain(array)
    simple = dtype.kind in PLAIN_KINDS and dtype.metadata is None
    layout = None if bare is array else type(array), dtype.str if simple else dtype, array.shape
    items = None
    made: tuple[Any, Any]
    if array.size and type(holder) is bytearray:
        start = address(sys.modules["numpy"].frombuffer(holder, "u1"))
        made = make_view, (*layout, array.strides, holder, address(array) - start)
    elif root is not array and array.size and is_rebuilt(root) and plain(root).transpose(
            axes_of(root)).flags.c_contiguous:
        made = make_view, (*layout, array.strides, root, address(array) - address(root))
    else:
        use(root, root is not array)
        if holder is not None and array.flags.writeable:
            use(holder, True)
        ordered, strides, data = bare.transpose(axes_of(array)), array.strides, None
        if not ordered.flags.c_contiguous or not array.size:
            ordered, strides = bare.copy(), None
        if dtype.hasobject:
            items = ordered.reshape(-1).tolist()
        elif array.nbytes:
            data = (ordered.tobytes() if array.nbytes < LARGE_BYTES
                    else keep(memoryview(raw_bytes(ordered))))
        made = make_array, (*layout, strides, data)
    state = items, getattr(array, "__dict__", None), array.flags.writeable
    return made if state == (None, None, True) else with_state(*made, fill_array, state)
