"""What people expect of a notebook's kernel, and a script's interpreter does not do.

Cells run without it too: a `once` command of the `files` wire leaves its pack out.
"""
from __future__ import annotations

import sys
from typing import Any, Callable

from . import context, history
from .import_hooks import add_adapter

# As pandas has it in a notebook. Elsewhere it hides the columns that don't fit in 80 characters.
PANDAS_COLUMNS = 20

# Set once asyncio has been imported. It runs tasks until the descriptor can be read.
run_tasks: Callable[[int], None] | None = None


def forget_warnings() -> None:
    """Python shows a warning once for each line, until it is told that the filters have changed."""
    module = sys.modules.get("warnings") or sys.modules.get("_warnings")
    # From 3.14 on, only the Python module has this function.
    if changed := getattr(module, "_filters_mutated", None):
        changed()
    else:
        vars(sys.modules["__main__"]).pop("__warningregistry__", None)


def between_cells(count: int, orders: int | None) -> None:
    """Unless `orders` is None, this may wait until that descriptor can be read."""
    history.record(count, context.value)
    context.value = None
    if run_tasks and orders is not None:
        run_tasks(orders)
    forget_warnings()


def before_import(name: str, path: Any) -> bool:
    from .installs import refresh
    finders = len(sys.meta_path)
    refresh(name, path)
    return len(sys.meta_path) != finders


def on_asyncio(module: Any) -> None:
    global run_tasks
    from . import event_loop
    event_loop.adapt_asyncio(module)
    run_tasks = event_loop.run_until_readable


def on_inspect(module: Any) -> None:
    from .class_sources import adapt_inspect
    adapt_inspect(module)


def on_pandas(options: Any) -> None:
    config = getattr(options, "cf", None) or options.config
    if not config.get_option("display.max_columns"):
        config.set_option("display.max_columns", PANDAS_COLUMNS)


add_adapter("asyncio", on_asyncio)
add_adapter("inspect", on_inspect)
add_adapter("pandas.core.config_init", on_pandas)
