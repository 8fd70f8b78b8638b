"""Lets an import find what was installed after the interpreter had set up its search path."""
from __future__ import annotations

import sys
from os import environ, listdir, stat
from os.path import abspath, exists, isdir
from typing import Any

from ..common import loader, origin
from . import standard_library

# The interpreter read its `.pth` files at most this long before the runner began.
START_SECONDS = 1.0
# An older kind of namespace package has one of these near the start of its `__init__.py`.
LEGACY_NAMESPACE_CALLS = b"extend_path(__path__", b"declare_namespace(__name__"
LEGACY_NAMESPACE_BYTES = 2000

# The site directories, the user's first, for each pair of HOME and PYTHONUSERBASE.
site_directories: dict[tuple[str | None, str | None], list[str]] = {}
# When each of them and each `.pth` file had last changed, or 0 if it was missing.
change_times: dict[str, float] = {}
# A cell may have taken one of these off the path on purpose.
added = set(loader.cell_path)
# Whether each `__init__.py` that has been read makes a namespace package.
legacy_namespaces: dict[str, bool] = {}


def has_changed(path: str) -> bool:
    """Since the last look, or else since the interpreter started."""
    try:
        now = stat(path).st_ctime
    except OSError:
        now = 0
    before, change_times[path] = change_times.get(path), now
    return now > origin.start_time - START_SECONDS if before is None else 0 != now != before


def find_site_directories(site: Any) -> list[str]:
    key = environ.get("HOME"), environ.get("PYTHONUSERBASE")
    if key not in site_directories:
        # Not `site.USER_SITE`: an installer sees the variables as they are now.
        user = [site._get_path(site._getuserbase())] if site.ENABLE_USER_SITE else []
        site_directories[key] = user + site.getsitepackages()
    return site_directories[key]


def read_sites(site: Any) -> None:
    directories = find_site_directories(site)
    for rank, directory in enumerate(directories):
        if not has_changed(directory):
            continue
        if directory not in added and directory not in sys.path:
            later = [at for at, entry in enumerate(sys.path) if entry in directories[rank:]]
            sys.path.insert(min(later, default=len(sys.path)), directory)
        added.add(directory)
        for name in sorted(listdir(directory)):
            if name.endswith(".pth") and name[0] != "." and has_changed(f"{directory}/{name}"):
                site.addpackage(directory, name, None)


def forget_missing(entries: Any) -> None:
    """Python notes a directory that does not exist, and never looks there again."""
    finders: Any = sys.path_importer_cache
    for entry in entries:
        if finders.get(entry, True) is None and exists(entry):
            finders.pop(entry, None)


def is_namespace(package: Any) -> bool:
    """Whether a package takes modules from every directory of its name."""
    file = vars(package).get("__file__")
    if not file:
        return type(package.__path__).__name__ == "_NamespacePath"
    if file not in legacy_namespaces:
        try:
            with open(file, "rb") as source:
                text = source.read(LEGACY_NAMESPACE_BYTES)
        except OSError:
            text = b""
        legacy_namespaces[file] = any(call in text for call in LEGACY_NAMESPACE_CALLS)
    return legacy_namespaces[file]


def extend_namespace(name: str) -> Any:
    """Adds the directories that a namespace package has gained, and returns its path."""
    package = sys.modules[name]
    if is_namespace(package):
        parent, _, tail = name.rpartition(".")
        known = list(package.__path__)
        for entry in extend_namespace(parent) if parent else sys.path:
            directory = f"{abspath(entry)}/{tail}"
            if directory not in known and isdir(directory):
                package.__path__.append(directory)
                known.append(directory)
    return package.__path__


def refresh(name: str, path: Any) -> None:
    """Runs before each search for a module, so it looks at as few files as it can."""
    parent = name.rpartition(".")[0]
    # The runner's own imports have a path of their own, which is thrown away.
    if standard_library.depth or parent and not is_namespace(sys.modules[parent]):
        return
    if site := sys.modules.get("site"):
        read_sites(site)
    forget_missing(path or sys.path)
    if parent:
        extend_namespace(parent)
