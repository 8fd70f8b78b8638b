"""Tells whether the code that calls a tool is going to await the result.

A reply can't be both a plain value and awaitable, since None and booleans have no subclasses. So
the caller's source decides, and only a call whose plain reply would fail there gets a coroutine.
"""
from __future__ import annotations

import sys
from typing import Any, Iterator

from ..common.loader import FILE_PREFIX
from . import sources
from .standard_library import StandardLibrary

with StandardLibrary():
    import ast
    from functools import lru_cache, partial
    from itertools import islice
    from linecache import getlines
    from opcode import opname

# The functions of asyncio, and the methods of its loops and groups, that take awaitables.
FUNCTIONS = ("gather", "wait", "wait_for", "as_completed", "shield", "ensure_future", "create_task",
             "run", "run_coroutine_threadsafe")
METHODS = ("create_task", "run_until_complete")
COLLECTIONS = (ast.Starred, ast.List, ast.Tuple, ast.Set)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp)
SCOPES = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef)
INNER_SCOPES = (*SCOPES, *COMPREHENSIONS, ast.DictComp, ast.Lambda, ast.ClassDef)
UNKNOWN = object()


def start_of(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


def end_of(node: Any) -> tuple[int, int]:
    return node.end_lineno, node.end_col_offset


@lru_cache(16)
def calls_by_line(text: str) -> dict[int, list[Any]]:
    """Each node of the tree is given its `parent`."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    calls: dict[int, list[Any]] = {}
    for node in ast.walk(tree):
        for child in ast.iter_child_nodes(node):
            setattr(child, "parent", node)
        if isinstance(node, ast.Call):
            for line in range(node.lineno, end_of(node)[0] + 1):
                calls.setdefault(line, []).append(node)
    return calls


def mentions(name: str, node: Any) -> list[Any]:
    """Less those in a function or a comprehension that has its own variable of that name."""
    if isinstance(node, ast.Name):
        return [node] if node.id == name else []
    found = []
    for child in ast.iter_child_nodes(node):
        inner = mentions(name, child)
        if not (inner and isinstance(child, INNER_SCOPES) and any(
                each.arg == name if isinstance(each, ast.arg)
                else each in inner and isinstance(getattr(each, "ctx"), ast.Store)
                for each in ast.walk(child))):
            found += inner
    return found


def uses_after(name: str, place: Any) -> Iterator[Any]:
    """Where a variable is read after `place`, until it gets another value."""
    scope, other_branches = place, []
    while not isinstance(scope, SCOPES):
        if isinstance(scope.parent, ast.If) and scope in scope.parent.body:
            other_branches += [node for each in scope.parent.orelse for node in ast.walk(each)]
        scope = scope.parent
    names = [node for node in mentions(name, scope)
             if start_of(node) >= end_of(place) and node not in other_branches]
    # `x = await x` reads before it binds.
    for node in sorted(names, key=lambda node: end_of(
            node.parent if isinstance(node.ctx, ast.Store) and isinstance(node.parent, ast.Assign)
            else node) + (isinstance(node.ctx, ast.Store),)):
        if isinstance(node.ctx, ast.Load):
            yield node
        elif not isinstance(node.parent, ast.AugAssign):
            return


class Caller:
    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def value_of(self, node: Any) -> Any:
        """What a name or a module's attribute holds now. None of the user's code is run."""
        if isinstance(node, ast.Name):
            return self.frame.f_locals.get(node.id, self.frame.f_globals.get(
                node.id, self.frame.f_builtins.get(node.id, UNKNOWN)))
        owner = self.value_of(node.value) if isinstance(node, ast.Attribute) else None
        return vars(owner).get(node.attr, UNKNOWN) if type(owner) is type(sys) else UNKNOWN

    def calls(self, node: Any, tool: str) -> bool:
        function = self.value_of(node.func)
        if function is map and node.args:
            function = self.value_of(node.args[0])
        while type(function) is partial:
            function = function.func
        return type(function) is type(end_of) and vars(function).get("_tool") == tool

    def takes_awaitable(self, call: Any, argument: Any) -> bool:
        function, asyncio = self.value_of(call.func), sys.modules["asyncio"]
        if function is asyncio.gather:
            return True
        if argument is not call.args[0]:
            return False
        if function is not UNKNOWN or getattr(call.func, "attr", "") not in METHODS:
            return any(function is getattr(asyncio, name) for name in FUNCTIONS)
        owner = call.func.value
        if isinstance(owner, ast.Call):
            return str(getattr(owner.func, "attr", "")).endswith(("_event_loop", "_running_loop"))
        return any(kind.__module__.startswith("asyncio.")
                   for kind in type(self.value_of(owner)).__mro__)

    def flows_on(self, target: Any, place: Any) -> bool:
        return isinstance(target, ast.Name) and any(
            map(self.is_awaited, uses_after(target.id, place)))

    def is_awaited(self, node: Any) -> bool:
        """Whether this value, or each item of it, ends up in an `await`."""
        parent = node.parent
        if isinstance(parent, ast.Await):
            return True
        if (isinstance(parent, COLLECTIONS + COMPREHENSIONS)
                or isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add)
                or isinstance(parent, ast.IfExp) and node is not parent.test):
            return self.is_awaited(parent)
        if isinstance(parent, ast.Assign):
            return any(self.flows_on(target, parent) for target in parent.targets)
        if isinstance(parent, (ast.AnnAssign, ast.AugAssign)):
            return self.flows_on(parent.target, parent)
        if isinstance(parent, ast.For):
            return self.flows_on(parent.target, node)
        if isinstance(parent, ast.comprehension) and node is parent.iter:
            whole = getattr(parent, "parent")
            return any(self.is_awaited(use) for use in ast.walk(getattr(whole, "elt", whole))
                       if isinstance(use, ast.Name) and use.id == getattr(parent.target, "id", "")
                       and use is not parent.target and use is not node)
        if isinstance(parent, ast.Call) and node in parent.args:
            if getattr(parent.func, "attr", "") in ("append", "add", "extend"):
                return self.flows_on(getattr(parent.func, "value"), parent)
            if getattr(parent.func, "id", "") in ("list", "tuple", "set"):
                return self.is_awaited(parent)
            return self.takes_awaitable(parent, node)
        return False

    def sites(self, tool: str) -> list[Any]:
        """The calls that may be the one under way. Before 3.11, a frame knows only its line."""
        code = self.frame.f_code
        cell = sources.recent.get(code.co_filename) or sources.defining.get(code.co_filename)
        text = getattr(cell, "python", cell) or "".join(getlines(code.co_filename))
        if "await" not in text and "asyncio" not in text:
            return []
        calls = calls_by_line(text).get(self.frame.f_lineno, [])
        if hasattr(code, "co_positions"):
            _, line, _, column = next(islice(code.co_positions(), self.frame.f_lasti // 2, None))
            # While `*` unpacks a `map`, the position is that of the call that takes the items.
            exact = [call for call in calls if end_of(call) == (line, column) and (
                self.calls(call, tool) or self.value_of(call.func) is UNKNOWN
                and ast.Starred not in map(type, call.args))]
            if exact:
                return exact
        return [call for call in calls if self.calls(call, tool)]

    def awaits_next(self) -> bool:
        rest = self.frame.f_code.co_code[self.frame.f_lasti + 2::2]
        return next((opname[op] for op in rest if opname[op] != "CACHE"), "") == "GET_AWAITABLE"


def is_awaited(tool: str) -> bool:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(FILE_PREFIX):
        frame = frame.f_back
    if not frame:
        return False
    caller = Caller(frame)
    try:
        verdicts = set(map(caller.is_awaited, caller.sites(tool)))
    except RecursionError:
        verdicts = set()
    return verdicts.pop() if len(verdicts) == 1 else caller.awaits_next()
