"""Carries what was assigned to the user's modules, as variables with names such as `config.LR`."""
from __future__ import annotations

from typing import Any, Callable

from ..common import loader
from . import context
from .snapshot_builders import globals_of
from .snapshot_salvage import reason_for
from .standard_library import StandardLibrary

with StandardLibrary():
    from importlib import import_module

AFRESH = ", and its module is imported afresh"


def assigned_attributes(lost: dict[str, str]) -> dict[str, Any]:
    """Lists the other changes. Making those again could leave a module half set up."""
    state = loader.modules.get("worker.module_state")
    changes = state.changes() if state else {}
    found = []
    for module, keys in changes.items():
        for key, change in keys.items():
            if change == getattr(state, "ALTERED"):
                lost[f"{module}.{key}"] = "it was changed in place" + AFRESH
            elif change == getattr(state, "DELETED"):
                lost[f"{module}.{key}"] = "it was deleted" + AFRESH
            elif key.startswith("_"):
                lost[f"{module}.{key}"] = "it is private" + AFRESH
            else:
                found.append((key, globals_of(module)[key]))
    # This also finds the copies that a later `from config import LR` made in other modules.
    return {f"{module}.{key}": value for key, value in found for module in changes
            if globals_of(module).get(key, found) is value and f"{module}.{key}" not in lost}


def watch_imports() -> None:
    """The modules that a restore imports may be changed, and saved, in their turn."""
    if "worker.imported_files" in loader.sources:
        from . import imported_files  # noqa: F401


def assign_attributes(names: list[str], working_on: Callable[[str], None],
                      lost: dict[str, str]) -> None:
    """Moves the loaded values from among the variables to their modules."""
    values = {name: context.namespace.pop(name) for name in names if name in context.namespace}
    modules = {}
    # All imports come first, so that none of them sees a value that came later than it did.
    for name in values:
        try:
            working_on(name)
            modules[name] = vars(import_module(name.rpartition(".")[0]))
        except (Exception, SystemExit) as error:
            lost[name] = reason_for(error, "load")
    for name, space in modules.items():
        space[name.rpartition(".")[2]] = values[name]
