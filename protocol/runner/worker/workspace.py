"""Puts a cell where its caller means it to run: in that directory, with those variables."""
from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Iterable

from ..common import origin

if TYPE_CHECKING:
    from ..common.codec import Json


class Place:
    """A directory as it was when a caller named it. Its path may later lead to another."""

    def __init__(self, path: str) -> None:
        self.path = path
        try:
            status = os.stat(path)
            self.identity: tuple[int, int] | None = status.st_dev, status.st_ino
        except (OSError, ValueError):
            self.identity = None

    def differs_from(self, other: Place) -> bool:
        return self.identity != other.identity if self.identity else self.path != other.path


# The kernel moves only when a caller asks for another place, so a cell's own `os.chdir` lasts.
asked = Place(origin.first_cwd or origin.start_directory)
# False while `asked` is only where the kernel happened to start.
named = bool(origin.first_cwd)
given_variables: dict[str, str] = {}
# The directories that have led `sys.path`.
import_roots = {asked.path}


def modules_from(roots: set[str]) -> dict[str, str]:
    """The modules that were found in these directories, with their files."""
    found = {}
    for name, module in list(sys.modules.items()):
        file = str(vars(module).get("__file__")) if type(module) is type(sys) else ""
        if file.rpartition("/" + name.replace(".", "/"))[0] in roots:
            found[name] = file
    return found


def forget(names: Iterable[str]) -> None:
    """The next import reads these modules, and all of their packages, afresh."""
    packages = {name.partition(".")[0] for name in names}
    for name in list(sys.modules):
        if name.partition(".")[0] in packages:
            del sys.modules[name]


def put_first(directory: str) -> None:
    """Forgets the modules of earlier projects that would hide this one's of the same name."""
    import_roots.add(directory)
    if others := import_roots - {directory}:
        paths = {name: f"{directory}/{name.partition('.')[0]}" for name in modules_from(others)}
        forget(name for name, path in paths.items()
               if os.path.isdir(path) or os.path.exists(path + ".py"))


def move(path: str, by_name: bool) -> None:
    global asked, named
    wanted = Place(os.path.join(origin.start_directory, os.path.expanduser(path)))
    if wanted.differs_from(asked) or by_name and not named:
        os.chdir(wanted.path)
        asked, named = wanted, True
        os.environ["PWD"] = os.getcwd()
        put_first(os.getcwd())


def set_variables(variables: dict[str, str]) -> None:
    """Sets those that have changed, so that what a cell did to one lasts."""
    for name, value in variables.items():
        if given_variables.get(name) != value:
            os.environ[name] = given_variables[name] = value
            if name == "PYTHONPATH":
                # The interpreter read this when it started.
                sys.path[1:1] = [entry for entry in value.split(":") if entry not in sys.path]


def prepare(terms: Json) -> str:
    """Returns why the cell can't run, if it can't."""
    directory = terms.get("cwd") or terms.get("caller_cwd")
    task = f"use the working directory {directory}"
    try:
        if directory:
            move(directory, bool(terms.get("cwd")))
        task = "set the variables of `env`"
        set_variables(terms.get("env") or {})
    except Exception as error:
        return f"cannot {task}: {getattr(error, 'strerror', None) or error}"
    return ""
