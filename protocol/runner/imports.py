"""Hooks into the cells' imports, so that a feature costs nothing until a cell reaches for it."""
from __future__ import annotations

import _thread
import sys
from typing import Any, Callable

from .loader import load

RICH_KINDS = ("png", "html", "jpeg", "svg", "markdown", "latex", "json", "mimebundle")

# Where the supervisor listens, and the kernel's directory.
address = ""
directory = ""
plotting = False
cell_count = 0
DEFAULT_TOOLS_MODULE = "holdfast_tools"
tools_module = ""
# Names that hide no module. Each is checked once, since it then leads to ours.
free_names = {DEFAULT_TOOLS_MODULE}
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
    tools = load("tools")
    # This also runs for `importlib.reload`, in a cell that may have tools.
    tools.begin_cell(cell_count, tools.offered or [], tools_module)


def find_elsewhere(name: str, path: Any = None, target: Any = None) -> Any:
    specs = (finder.find_spec(name, path, target) for finder in sys.meta_path
             if type(finder) is not Finder and hasattr(finder, "find_spec"))
    return next(filter(None, specs), None)


class Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name == tools_module:
            return ModuleSpec(name, Loader(None, import_tools))
        if name not in adapters:
            return None
        spec = find_elsewhere(name, path, target)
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
    # `threading` takes its hook from `_thread`, unless it was imported at start-up.
    plain_hook = vars(_thread)["_excepthook"]
    for module, name in (_thread, "_excepthook"), (sys.modules.get("threading"), "excepthook"):
        if getattr(module, name, None) is plain_hook:
            setattr(module, name, lambda event: load("failures").report_thread(event, plain_hook))


def is_taken(name: str) -> bool:
    # A bare folder has no origin, and a kernel that started this host leaves its own module.
    origin = getattr(find_elsewhere(name), "origin", None)
    return name in sys.modules or bool(origin and not origin.endswith(f"/lib/{name}.py"))


def offer_tools(count: int, tools: Any, module: str | None) -> None:
    global cell_count, tools_module, tools_loaded
    module = module or DEFAULT_TOOLS_MODULE
    if module not in free_names and is_taken(module):
        raise ImportError(f"tools_module {module!r} would hide the module of that name, "
                          "so the cell's code was not run; choose another name")
    free_names.add(module)
    cell_count, tools_module = count, module
    if tools or tools_loaded:
        tools_loaded = True
        load("tools").begin_cell(count, tools or [], module)
