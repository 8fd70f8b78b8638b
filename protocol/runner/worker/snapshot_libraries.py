"""Mends how some well-known libraries save their objects."""
from __future__ import annotations

import sys
from typing import Any, Callable

from .snapshot_builders import Call, Lost, builder

# These types of polars survive a trip through Python's own values.
POLARS_TYPES = ("Int", "UInt", "Float", "Boolean", "String", "Binary", "Null")
POLARS = "a polars object that a forked process can't read"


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


def reduce_tensor(tensor: Any) -> Any:
    if tensor.device.type != "cpu":
        raise Lost("a tensor on a GPU")
    if tensor.grad_fn is not None:
        raise Lost("a tensor that is part of a graph of gradients")
    if tensor.grad is None:
        return NotImplemented
    return with_gradient, (Call(*tensor.__reduce_ex__(5)), tensor.grad)


@builder
def with_gradient(tensor: Any, gradient: Any) -> Any:
    tensor.grad = gradient
    return tensor


@builder
def same(value: Any) -> Any:
    return value


def reduce_storage(storage: Any, seen: dict[Any, Any]) -> Any:
    """Each tensor wraps its memory anew, so pickle would give each view a copy."""
    first = seen.setdefault((storage._cdata, storage.dtype), storage)
    return NotImplemented if first is storage else (same, (first,))


def reduce_plotly(figure: Any) -> Any:
    """Its own way turns each array into base64 text for the browser."""
    make, (parts,) = figure.__reduce__()
    frames = [frame.to_plotly_json() for frame in figure.frames]
    return make, ({**parts, "data": figure._data, "layout": figure._layout, "frames": frames},)


def reduce_coordinates(_: Any) -> Any:
    raise Lost("a WCS, whose numbers astropy would round")


# By package and name, for these types and their subclasses.
REDUCERS: dict[str, Callable[[Any], Any]] = {
    "astropy.WCS": reduce_coordinates,
    "pandas.NDFrame": reduce_frame,
    "pandas.BlockValuesRefs": lambda _: (make_references, ()),
    "plotly.BaseFigure": reduce_plotly,
    "torch.Tensor": reduce_tensor,
    **dict.fromkeys(("pandas.BaseBlockManager", "pandas.Index"), reduce_pandas),
    **dict.fromkeys(("polars.DataFrame", "polars.Series", "polars.LazyFrame"), reduce_polars),
}
