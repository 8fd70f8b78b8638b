"""Saves numpy arrays without a copy, and keeps what arrays and frames share."""
from __future__ import annotations

import sys
from typing import Any, Callable

from .snapshot_builders import Call, Lost, builder, globals_of, import_module, with_state

# Smaller data stays in the stream, since each buffer is a file of its own.
LARGE_BYTES = 1 << 20
PLAIN_KINDS = "biufcmMSUO"
# While a checkpoint loads, this reads the buffer with the given number into the given memory.
read_buffer: Callable[[int, Any], None]
# These types of polars survive a trip through Python's own values.
POLARS_TYPES = ("Int", "UInt", "Float", "Boolean", "String", "Binary", "Null")
POLARS = "a polars object that a forked process can't read"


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
    return sorted(range(array.ndim), key=lambda axis: -array.strides[axis])


def address(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def raw_bytes(array: Any) -> Any:
    return array.reshape(-1).view("u1")


@builder
def make_array(kind: Any, dtype: Any, shape: Any, strides: Any, data: Any) -> Any:
    """The array owns its memory, as the saved one did. `data` may be a buffer's number."""
    array = import_module("numpy").ndarray.__new__(
        kind or sys.modules["numpy"].ndarray, shape, dtype, strides=strides)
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


def copies_on_write() -> bool:
    pandas = sys.modules["pandas"]
    major = int(pandas.__version__.partition(".")[0])
    return major > 2 or major == 2 and pandas.options.mode.copy_on_write is True


@builder
def make_references() -> Any:
    if not copies_on_write():
        sys.modules["pandas"].options.mode.copy_on_write = True
    return sys.modules["pandas._libs.internals"].BlockValuesRefs()


@builder
def link_blocks(manager: Any, references: list[Any]) -> Any:
    for block, shared in zip(manager.blocks, references):
        block.refs = shared
        shared.add_reference(block)
    return manager


@builder
def link_index(index: Any, shared: Any) -> Any:
    index._references = shared
    shared.add_index_reference(index)
    return index


def reduce_pandas(value: Any) -> Any:
    """Frames that share memory until one is written must still know of each other."""
    if not copies_on_write():
        return NotImplemented
    if hasattr(value, "blocks"):
        return link_blocks, (Call(*value.__reduce_ex__(5)), [each.refs for each in value.blocks])
    shared = getattr(value, "__dict__", {}).get("_references")
    return NotImplemented if shared is None else (
        link_index, (Call(*value.__reduce_ex__(5)), shared))


def reduce_frame(frame: Any) -> Any:
    """Its own way drops the attributes that a cell gave it."""
    added = {name: value for name, value in vars(frame).items()
             if not name.startswith("_") and not hasattr(type(frame), name)}
    if not added:
        return NotImplemented
    make, arguments, state = frame.__reduce_ex__(5)[:3]
    return make, arguments, {**state, **added}


def reduce_polars(value: Any) -> Any:
    """Its own way waits for a pool of threads, which a forked process lacks."""
    polars = sys.modules["polars"]
    if type(value) is polars.DataFrame:
        return polars.DataFrame, (value.get_columns(),)
    if type(value) is polars.Series and (str(value.dtype).startswith(POLARS_TYPES)
                                         or value.dtype == polars.Date):
        return polars.Series, (value.name, value.to_list(), value.dtype)
    raise Lost(POLARS)


def reduce_tensor(tensor: Any, use: Callable[[Any, bool], None]) -> Any:
    if tensor.device.type != "cpu":
        raise Lost("a tensor on a GPU")
    if tensor.grad_fn is not None:
        raise Lost("a tensor that is part of a graph of gradients")
    use(tensor if tensor._base is None else tensor._base, True)
    if tensor.grad is None:
        return NotImplemented
    return with_gradient, (Call(*tensor.__reduce_ex__(5)), tensor.grad)


@builder
def with_gradient(tensor: Any, gradient: Any) -> Any:
    tensor.grad = gradient
    return tensor
