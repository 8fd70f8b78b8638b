"""Hooks into the cells' imports, so that a feature costs nothing until a cell reaches for it."""
from __future__ import annotations

import sys
from typing import Any, Callable

from .loader import load

RICH_KINDS = ("png", "html", "jpeg", "svg", "markdown", "latex", "json", "mimebundle")

# Where the supervisor listens, and the kernel's directory.
address = ""
directory = ""
plotting = False
cell_count = 0
tools_module = ""
tools_loaded = False
# Module name to the runner's module and function that adapt it once it has been imported.
adapters = {"linecache": ("sources", "publish_all"),
            "matplotlib": ("displays", "adapt_matplotlib"),
            "multiprocessing.spawn": ("spawned", "adapt_spawn")}
ModuleSpec: Any = type(sys.__spec__)


def adapt(name: str, module: Any) -> None:
    owner, function = adapters[name]
    try:
        getattr(load(owner), function)(module)
    except Exception:
        # The name may be that of the user's own module.
        pass


def add_adapter(name: str, owner: str, function: str) -> None:
    adapters[name] = owner, function
    if name in sys.modules:
        adapt(name, sys.modules[name])


class Loader:
    """Stands in for a module's loader for the time of one import."""

    def __init__(self, original: Any, execute: Callable[[Any], None]) -> None:
        self.original = original
        self.exec_module = execute

    def create_module(self, spec: Any) -> Any:
        return self.original and self.original.create_module(spec)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)


def import_tools(_: Any) -> None:
    global tools_loaded
    tools_loaded = True
    load("tools").begin_cell(cell_count, [], tools_module)


class Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name == tools_module:
            return ModuleSpec(name, Loader(None, import_tools))
        if name not in adapters:
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path
                  if finder is not self and hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, others), None)
        if spec is None or not hasattr(spec.loader, "exec_module"):
            return spec
        original = spec.loader

        def execute(module: Any) -> None:
            spec.loader = module.__loader__ = original
            original.exec_module(module)
            adapt(name, module)

        spec.loader = Loader(original, execute)
        return spec


def install() -> None:
    sys.meta_path.insert(0, Finder())
    for name in adapters:
        add_adapter(name, *adapters[name])


def offer_tools(count: int, tools: Any, module: str) -> None:
    global cell_count, tools_module, tools_loaded
    cell_count, tools_module = count, module
    if tools or tools_loaded:
        tools_loaded = True
        load("tools").begin_cell(count, tools or [], module)
