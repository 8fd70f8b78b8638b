"""Saves what cells changed in the process: its directory, path, variables and random state."""
from __future__ import annotations

import os
import sys
from typing import Any

from ..common import loader, origin
from . import context
from .snapshot_builders import globals_of, is_standard
from .snapshot_tools import load_tools, offer
from .standard_library import StandardLibrary

with StandardLibrary():
    from importlib import import_module

# Stands for the value that a variable such as PATH had at the start. No value can hold it.
INHERITED = "\0"
PASSED = "a cell changed it, but it comes from --pass-env"
HAS_SECRET = "contains a value from --pass-env, which is not saved"


def is_ours(path: str) -> bool:
    return bool(context.directory) and path.startswith(context.directory + "/")


def current_directory() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""


def variable(name: str) -> str:
    """How an environment variable is named among the lost."""
    return f"os.environ[{name!r}]"


def changed_variables(given: dict[str, str], lost: dict[str, str]) -> dict[str, str | None]:
    first = origin.first_variables
    secrets = [first[name] for name in origin.passed if first.get(name)]
    changed: dict[str, str | None] = {}
    for name in sorted({*first, *os.environ} - {"PWD"}):
        value = os.environ.get(name)
        if value and name.endswith("PATH"):
            value = ":".join(entry for entry in value.split(":") if not is_ours(entry)) or None
        if name.startswith("HOLDFAST_") or value == given.get(name, first.get(name)):
            continue
        if name in origin.passed or any(secret in (value or "") for secret in secrets):
            lost[variable(name)] = PASSED if name in origin.passed else HAS_SECRET
            continue
        if value and name.endswith("PATH") and first.get(name):
            value = f":{value}:".replace(f":{first[name]}:", f":{INHERITED}:")[1:-1]
        changed[name] = value
    return changed


def save_process(lost: dict[str, str]) -> dict[str, Any]:
    workspace = loader.modules.get("worker.workspace")
    given = workspace.given_variables if workspace else {}
    variables = changed_variables(given, lost)
    first = [at for at, entry in enumerate(sys.path) if entry and entry in loader.cell_path]
    return {
        "directory": current_directory(), "variables": variables,
        "asked": (workspace.asked.path, workspace.named) if workspace else (
            origin.first_cwd or origin.start_directory, bool(origin.first_cwd)),
        # The host gives these again, which must not undo what a cell did to them.
        "given": {name: given[name] for name in variables if name in given},
        "path": [(at if at < min(first, default=0) else None, entry)
                 for at, entry in enumerate(sys.path) if type(entry) is str and entry
                 and entry not in loader.cell_path and not is_ours(entry)],
        "absent": [entry for entry in sys.path if type(entry) is str and not os.path.exists(entry)],
        "tools": offer(), "python": sys.version_info[:2], "random": random_states()}


def load_directory(saved: dict[str, Any], lost: dict[str, str]) -> None:
    (asked, named), directory = saved["asked"], saved["directory"]
    workspace: Any = None
    if "worker.workspace" in loader.sources:
        from . import workspace
        workspace.given_variables.update(saved["given"])
    is_usable = os.path.isdir(directory) and os.access(directory, os.X_OK)
    # A kernel that only stayed where it started does not move its successor. If the caller has
    # put that one somewhere, the difference is no loss either.
    is_chosen = named or directory != asked
    is_placed = workspace.named if workspace else origin.first_cwd
    if is_chosen and is_usable:
        os.chdir(directory)
        os.environ["PWD"] = directory
        if workspace:
            workspace.asked, workspace.named = workspace.Place(asked), named
            workspace.import_roots.add(asked)
        elif named:
            origin.first_cwd = asked
    elif (is_chosen or not is_placed) and (not directory or directory != current_directory()):
        was = ("it had been removed" if not directory else f"it was {directory}" if is_usable
               else f"{directory} is missing or can't be entered")
        lost["working directory"] = f"{was}; this kernel is in {current_directory() or 'none'}"


def load_variables(saved: dict[str, Any], lost: dict[str, str]) -> None:
    for name, value in saved["variables"].items():
        if name in origin.passed:
            if value != os.environ.get(name):
                lost[variable(name)] = PASSED
        elif value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value.replace(INHERITED, origin.first_variables.get(name, ""))


def load_path(saved: dict[str, Any], lost: dict[str, str]) -> None:
    for at, entry in saved["path"]:
        if entry in sys.path:
            continue
        fits = saved["python"] == sys.version_info[:2] or not entry.endswith("-packages")
        if fits and os.path.exists(entry):
            sys.path.insert(len(sys.path) if at is None else at, entry)
        elif entry not in saved.get("absent", ()):
            lost[f"{entry} in sys.path"] = "it is missing" if fits else "it is for another Python"


def load_process(saved: dict[str, Any]) -> dict[str, str]:
    """Returns what did not come back, with the reasons."""
    lost: dict[str, str] = {}
    load_directory(saved, lost)
    load_variables(saved, lost)
    load_path(saved, lost)
    if tools := saved.get("tools"):
        try:
            # The user's modules may import tools as they load.
            load_tools(tools[0], tools[1], None)
        except ImportError:
            # Another module has that name here. Each stub then fails to load, and is listed.
            pass
    return lost


def random_states() -> dict[str, Any]:
    states = {}
    if is_standard("random"):
        states["random"] = sys.modules["random"].getstate()
    if generator := globals_of("numpy.random.mtrand").get("_rand"):
        state = generator.get_state(legacy=False)
        if state["bit_generator"] == "MT19937":
            state["state"]["key"] = state["state"]["key"].tolist()
            states["numpy.random"] = state
    if generator := globals_of("torch").get("default_generator"):
        states["torch"] = generator.get_state().tolist()
    return states


def load_random(states: dict[str, Any]) -> None:
    """This comes last, since loading a variable may draw numbers."""
    for name, state in states.items():
        try:
            module = import_module(name)
            if name == "torch":
                module.set_rng_state(module.ByteTensor(state))
            else:
                (module.setstate if name == "random" else module.set_state)(state)
        except Exception:
            # This machine lacks the library, so nothing can draw from it.
            pass
