"""Imports the runner's modules from memory, out of the sight and reach of cells."""
from __future__ import annotations

import builtins
import sys
from marshal import loads
from typing import Any

# A copy, so that a cell may replace or delete any builtin.
private_builtins = globals()["__builtins__"] = dict(vars(builtins))

FILE_PREFIX = "<holdfast>/"
sources: dict[str, str] = {}
# Empty unless the host had bytecode for this version of Python.
bytecode: dict[str, bytes] = {}
modules: dict[str, Any] = {}
# The names of the packs whose modules are among the sources.
packs: list[str] = []
# The search path as the interpreter set it up, and the one that the runner imports from.
cell_path: list[str] = []
standard_path: list[str] = []
plain_import = builtins.__import__
Module = type(sys)


def load(name: str) -> Any:
    """`name` is a folder and a module, such as `common.codec`."""
    module = modules.get(name)
    if module is None:
        if name not in sources:
            raise ImportError(f"Holdfast's module {name!r} was left out to make room for this "
                              "cell, which has to fit in one command; send a shorter cell")
        module = Module("holdfast." + name)
        vars(module)["__builtins__"] = private_builtins
        exec(loads(bytecode[name]) if name in bytecode else compile(
            sources[name], FILE_PREFIX + name, "exec", dont_inherit=True), vars(module))
        # Of two threads that load a module at once, both get the first one's.
        module = modules.setdefault(name, module)
    return module


def import_module(name: str, scope: Any = None, local: Any = None, names: Any = (),
                  level: int = 0) -> Any:
    if not level:
        return plain_import(name, scope, local, names)
    if level == 1:
        name = f"{scope['__name__'].split('.')[1]}.{name}".rstrip(".")
    if "." in name:
        return load(name)
    folder = Module(name)
    vars(folder).update({each: load(f"{name}.{each}") for each in names})
    return folder


private_builtins["__import__"] = import_module


def start(itself: Any, texts: dict[str, str], path: list[str], entry: str,
          compiled: Any = (), included: Any = ()) -> Any:
    """Loads the module `entry`. `path` is the interpreter's own `sys.path`."""
    modules["common.loader"] = itself
    sources.update(texts)
    bytecode.update(compiled)
    packs.extend(included)
    cell_path.extend(path)
    standard_path.extend(sys.path)
    return load(entry)
