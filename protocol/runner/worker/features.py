"""Loads the modules for tools, plots, magics and the like when a cell needs them."""
from __future__ import annotations

import _thread
import builtins
import os
import sys
from typing import TYPE_CHECKING, Any, Callable

from ..common import loader
from . import context, signals
from .import_hooks import Finder, add_adapter, find_elsewhere, provided
from .sources import publish_all

if TYPE_CHECKING:
    from ..common.codec import Json

DEFAULT_TOOLS_MODULE = "holdfast_tools"
cell_count = 0
tools_module = ""
# Names that hide no module. Each is checked once, since it then leads to ours.
free_names = {DEFAULT_TOOLS_MODULE}
tools_loaded = False
# True inside `before_import`, which may itself import.
importing = False
# An `import` statement in each cell would cost as much as the module's work.
habits: Any = None


def on_matplotlib(module: Any) -> None:
    from .displays import adapt_matplotlib
    adapt_matplotlib(module)


def on_spawn(module: Any) -> None:
    from .spawned_children import adapt_spawn
    adapt_spawn(module)


def on_notebook_library(module: Any) -> None:
    from .shell import adapt
    adapt(module)


def get_ipython() -> object:
    if "worker.shell" not in loader.sources:
        raise NameError("get_ipython")
    from .shell import get_ipython
    return get_ipython()


def parse(code: str, name: str, flags: int) -> Any:
    """The cell's tree. Only code that is not Python is read as a notebook would read it."""
    if "import" in code and "worker.shell" in loader.sources:
        from . import imported_files  # noqa: F401
    try:
        return compile(getattr(code, "python", code), name, "exec", flags, True)
    except SyntaxError as error:
        if "worker.magics" not in loader.sources:
            if (error.text or "").lstrip()[:1] in ("%", "!"):
                error.msg = "this backend has no room for magics and `!`; write plain Python"
            raise
    from . import cell_syntax, imported_files, shell  # noqa: F401, F811
    return cell_syntax.parse(code, name, flags)


def run_steps(steps: dict[str, Callable[[], None]]) -> None:
    for step in [*steps.values()]:
        try:
            step()
        except Exception as error:
            signals.complain(error)


def on_tools(_: object) -> None:
    global tools_loaded
    tools_loaded = True
    from . import tools
    # This also runs for `importlib.reload`, in a cell that may have tools.
    tools.begin_cell(cell_count, tools.offered or [], tools_module)


def load_habits() -> Any:
    global habits
    from . import habits as loaded
    habits = loaded
    return habits


def before_import(name: str, path: Any) -> bool:
    """Returns whether `sys.meta_path` has changed."""
    global importing
    if not importing:
        try:
            importing = True
            return bool((habits or load_habits()).before_import(name, path))
        except Exception:
            # The pack may have been left out, and a cell may have broken anything.
            pass
        finally:
            importing = False
    return False


def between_cells(orders: int | None) -> None:
    try:
        if cell_count:
            (habits or load_habits()).between_cells(cell_count, orders)
    except Exception:
        # As above.
        pass


def install() -> None:
    sys.meta_path.insert(0, Finder(before_import))
    add_adapter("linecache", publish_all)
    add_adapter("matplotlib", on_matplotlib)
    add_adapter("multiprocessing.spawn", on_spawn)
    for name in ("IPython.core.interactiveshell", "altair", "line_profiler.line_profiler",
                 "PIL.ImageShow", "plotly.io._renderers", "tqdm.notebook"):
        add_adapter(name, on_notebook_library)
    vars(builtins)["get_ipython"] = get_ipython
    context.first_path = os.environ.get("PATH")
    plain_hook = vars(_thread)["_excepthook"]

    def on_thread_failure(event: object) -> None:
        from .tracebacks import report_thread
        report_thread(event, plain_hook)

    # `threading` takes its hook from `_thread`, unless it was imported at start-up.
    for module, name in (_thread, "_excepthook"), (sys.modules.get("threading"), "excepthook"):
        if getattr(module, name, None) is plain_hook:
            setattr(module, name, on_thread_failure)


def is_taken(name: str) -> bool:
    # A bare folder has no origin, and a kernel that started this host leaves its own module.
    origin = getattr(find_elsewhere(name), "origin", None)
    return name in sys.modules or bool(origin and not origin.endswith(f"/lib/{name}.py"))


def offer_tools(count: int, tools: list[Json] | None, module: str | None) -> None:
    global cell_count, tools_module, tools_loaded
    module = module or DEFAULT_TOOLS_MODULE
    if module != tools_module:
        if module not in free_names and is_taken(module):
            raise ImportError(f"tools_module {module!r} would hide the module of that name, "
                              "so the cell's code was not run; choose another name")
        free_names.add(module)
        provided.clear()
        provided[module] = on_tools
    cell_count, tools_module = count, module
    if tools or tools_loaded:
        tools_loaded = True
        from .tools import begin_cell
        begin_cell(count, tools or [], module)
