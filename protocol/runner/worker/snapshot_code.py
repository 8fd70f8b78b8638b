"""Saves functions by value, with their code and the text of the cells that defined them."""
from __future__ import annotations

import marshal
import sys
from typing import Any, Iterator

from ..common import loader
from . import context, sources
from .snapshot_builders import (Call, Lost, builder, class_dicts, globals_of, module_globals,
                                set_attributes, with_state)
from .standard_library import StandardLibrary

with StandardLibrary():
    import functools
    import warnings
    from importlib.util import MAGIC_NUMBER
    from types import CellType, CodeType, FunctionType, MethodType

ALLOW_TOP_LEVEL_AWAIT = 0x2000
FUTURE_ANNOTATIONS = 0x1000000
OTHER_PYTHON = "code from another version of Python"
FUNCTION_FIELDS = ("__name__", "__qualname__", "__module__", "__doc__", "__defaults__",
                   "__kwdefaults__", "__dict__")
# How many restores lie behind this kernel's variables.
restores = 0
# False while a checkpoint from another version of Python loads.
same_python = True
compiled: dict[tuple[str, int], list[CodeType]] = {}


class Translated(str):
    """The text of a cell that had magics."""

    python = ""


def restored_name(file: str) -> str:
    """The new kernel counts cells from 1 again, so the old ones need names of their own."""
    if file.startswith("<cell ") and file[6:-1].isdigit():
        return f"{file[:-1]} before restore {restores}>"
    return file


def save_cells() -> dict[str, Any]:
    return {"restores": restores, "magic": MAGIC_NUMBER,
            "flags": getattr(context.execute, "__self__").flags & FUTURE_ANNOTATIONS,
            "cells": [(name, str(text), getattr(text, "python", None))
                      for name, text in sources.defining.items()]}


def load_cells(saved: dict[str, Any]) -> None:
    global restores, same_python
    restores, same_python = saved["restores"] + 1, saved["magic"] == MAGIC_NUMBER
    getattr(context.execute, "__self__").flags |= saved["flags"]
    for name, text, python in saved["cells"]:
        name = restored_name(name)
        if python:
            text = Translated(text)
            text.python = python
            if "worker.magics" in loader.sources:
                # A translated line calls a builtin that these provide.
                from . import cell_syntax, shell  # noqa: F401
        sources.defining_size += len(text) - len(sources.defining.get(name, ""))
        sources.defining[name] = text
        sources.publish(name, text)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if type(each) is CodeType:
            yield each
            yield from codes_in(each)


def outline(code: CodeType) -> tuple[Any, ...]:
    """What tells a function from its neighbours, in any version of Python."""
    return (code.co_name, code.co_firstlineno, code.co_freevars,
            code.co_varnames[:code.co_argcount + code.co_kwonlyargcount])


def recompile(file: str, flags: int, wanted: tuple[Any, ...]) -> CodeType | None:
    if (file, flags) not in compiled:
        compiled[file, flags] = []
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                compiled[file, flags] += codes_in(compile(
                    sources.defining[file], file, "exec", flags | ALLOW_TOP_LEVEL_AWAIT, True))
        except (KeyError, SyntaxError, ValueError):
            pass
    found = [code for code in compiled[file, flags] if outline(code) == wanted]
    return found[0] if len(found) == 1 else None


def moved(code: CodeType, file: str) -> CodeType:
    return code.replace(co_filename=file, co_consts=tuple(
        moved(each, file) if type(each) is CodeType else each for each in code.co_consts))


@builder
def make_code(data: bytes, file: str, flags: int, wanted: tuple[Any, ...] | None) -> CodeType:
    file = restored_name(file)
    code = moved(marshal.loads(data), file) if same_python else (
        wanted and recompile(file, flags, wanted))
    if not code:
        raise Lost(OTHER_PYTHON)
    return code


def reduce_code(code: CodeType) -> Any:
    flags = code.co_flags & FUTURE_ANNOTATIONS
    # Another Python may compile the text only if that text gives this very code here.
    exact = recompile(code.co_filename, flags, outline(code)) == code
    return make_code, (marshal.dumps(code), code.co_filename, flags,
                       outline(code) if exact else None)


@builder
def make_cell() -> Any:
    return CellType()


def reduce_cell(cell: Any) -> Any:
    try:
        value = cell.cell_contents
    except ValueError:
        return make_cell, ()
    if id(value) in class_dicts:
        # Annotations that are evaluated late see their class's members through a cell.
        value = Call(vars, (class_dicts[id(value)],))
    return with_state(make_cell, (), set_attributes, {"cell_contents": value})


@builder
def make_function(code: CodeType, scope: dict[str, Any], closure: Any) -> Any:
    return FunctionType(code, scope, None, None, closure)


@builder
def fill_function(function: Any, state: Any) -> None:
    fields, used_globals = state
    function.__globals__.update(used_globals)
    for name, value in fields.items():
        setattr(function, name, value)


def reduce_function(function: Any, scopes: dict[int, Any]) -> Any:
    """`scopes` has, by the id of a function's globals, what is saved in their place."""
    scope, used = function.__globals__, {}
    module = scope.get("__name__")
    if scope is context.namespace:
        saved = scope
    elif type(module) is str and globals_of(module) is scope:
        saved = Call(module_globals, (module,))
    else:
        # The scope of an `exec` may hold much that the function never uses.
        saved = scopes.setdefault(id(scope), {"__builtins__": vars(sys.modules["builtins"])})
        if saved is not scope:
            names = [name for code in (function.__code__, *codes_in(function.__code__))
                     for name in code.co_names]
            used = {name: scope[name] for name in ("__name__", *names) if name in scope}
    fields = {name: getattr(function, name) for name in FUNCTION_FIELDS}
    if getattr(function, "__type_params__", None):
        fields["__type_params__"] = function.__type_params__
    try:
        fields["__annotations__"] = function.__annotations__
    except Exception:
        # Since Python 3.14 they are evaluated late, and may name what is not defined yet.
        fields["__annotate__"] = function.__annotate__
    return with_state(make_function, (function.__code__, saved, function.__closure__),
                      fill_function, (fields, used))


@builder
def make_method(function: Any, owner: Any) -> Any:
    return MethodType(function, owner)


def reduce_method(method: Any) -> Any:
    """Pickle's own way looks the name up again, which may find another function."""
    function, owner = method.__func__, method.__self__
    if getattr(function, "__module__", None) != "__main__" and getattr(
            owner, getattr(function, "__name__", ""), None) == method:
        return NotImplemented
    return make_method, (function, owner)


@builder
def make_cached(function: Any, size: int | None, typed: bool) -> Any:
    return functools.lru_cache(size, typed)(function)


def reduce_cached(cached: Any) -> Any:
    fields = dict(vars(cached))
    parameters = fields.pop("cache_parameters", None)
    code = getattr(cached.__wrapped__, "__code__", None)
    if not parameters and code and "typed" in sources.defining.get(code.co_filename, ""):
        raise Lost("a cache whose settings Python 3.8 does not show")
    typed = bool(parameters and parameters()["typed"])
    return with_state(make_cached, (cached.__wrapped__, cached.cache_info().maxsize, typed),
                      set_attributes, fields)
