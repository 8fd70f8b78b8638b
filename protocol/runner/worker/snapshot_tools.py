"""Saves the module of tools and its stubs. Each call is still checked against its cell's tools."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..common import loader
from . import features
from .snapshot_builders import builder

if TYPE_CHECKING:
    from ..common.codec import Json


def offer() -> tuple[str, list[Json]] | None:
    """The module's name and the latest cell's tools, if any cell has used the module."""
    tools = loader.modules.get("worker.tools")
    return (tools.module.__name__, tools.offered or []) if tools else None


@builder
def load_tools(module: str, offered: list[Json], name: str | None) -> Any:
    """The next cell replaces what is offered."""
    if module != features.tools_module:
        features.offer_tools(features.cell_count, None, module)
    from . import tools
    features.tools_loaded = True
    tools.register(module, offered)
    return getattr(tools.module, name) if name else tools.module


@builder
def load_stub(module: Any, tool: Json, name: str) -> Any:
    """One that an earlier cell imported, and that the module no longer has."""
    from . import stubs, tools
    stub = stubs.make_stub(tool, name, tools.call)
    stub.__module__ = module.__name__
    return stub


def reduce_tool(value: Any) -> Any:
    """For a module, function or class. A new kernel could not import one of these by its name."""
    if not (where := offer()):
        return None
    tools = loader.modules["worker.tools"]
    if value is tools.module:
        return load_tools, (*where, None)
    if value is tools.ToolError:
        return load_tools, (*where, "ToolError")
    if type(value) is not type(offer):
        return None
    maker = value.__globals__.get("__name__"), value.__code__.co_name
    cells = dict(zip(value.__code__.co_freevars, value.__closure__ or ()))
    if maker == ("holdfast.worker.tools", "late"):
        return load_tools, (*where, cells["name"].cell_contents)
    if maker != ("holdfast.worker.stubs", "stub"):
        return None
    if vars(tools.module).get(value.__name__) is value:
        return load_tools, (*where, value.__name__)
    return load_stub, (tools.module, cells["tool"].cell_contents, value.__name__)
