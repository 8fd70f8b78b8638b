"""Lets `inspect` find the source of a class that a cell defined.

It looks for a class in the file of its module, and `__main__` has a cell's worth of those.
"""
from __future__ import annotations

from _ast import AsyncFunctionDef, ClassDef, FunctionDef, PyCF_ONLY_AST
from typing import Any, Iterator

from . import sources

FUNCTIONS = FunctionDef, AsyncFunctionDef


def classes_in(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each `class` statement under `node`, with its qualified name."""
    for field in "body", "handlers", "cases", "orelse", "finalbody":
        for child in getattr(node, field, ()):
            inner = prefix
            if isinstance(child, ClassDef):
                yield prefix + child.name, child
                inner += child.name + "."
            elif isinstance(child, FUNCTIONS):
                inner += child.name + ".<locals>."
            yield from classes_in(child, inner)


def first_line(node: Any) -> int:
    return int(min(each.lineno for each in (node, *node.decorator_list)))


def method_places(cls: type) -> list[tuple[str, int]]:
    members = [getattr(each, "fget", None) or getattr(each, "__func__", None)
               if type(each) in (property, classmethod, staticmethod) else each
               for each in vars(cls).values()]
    codes = [each.__code__ for each in members if type(each) is type(first_line)]
    return [(code.co_filename, code.co_firstlineno) for code in codes]


def likeness(cls: type, cell: str, node: Any) -> tuple[bool, bool, int]:
    """How well a statement fits a class, whose name several statements may have had."""
    names = {getattr(target, "id", None) or getattr(target, "name", None) for each in node.body
             for target in getattr(each, "targets", [getattr(each, "target", each)])} - {None}
    own = {*vars(cls), *vars(cls).get("__annotations__", ()),
           *vars(cls).get("__dataclass_fields__", ()), *vars(cls).get("_member_map_", ())}
    return (any(file == cell and node.lineno <= line <= node.end_lineno
                for file, line in method_places(cls)),
            vars(cls).get("__firstlineno__") == first_line(node),
            len(names & own) - len(names - own))


def locate(value: object) -> tuple[str, int] | None:
    """The cell and the line that defined `value`, if it is a class. The latest wins a tie."""
    if not isinstance(value, type) or getattr(value, "__module__", None) != "__main__":
        return None
    found: list[tuple[tuple[bool, bool, int], int, str, int]] = []
    for cell, code in list(sources.defining.items()):
        if value.__name__ in code and "class" in code:
            try:
                tree = compile(getattr(code, "python", code), cell, "exec", PyCF_ONLY_AST, True)
            except (SyntaxError, ValueError):
                continue
            for name, node in classes_in(tree):
                if name == value.__qualname__:
                    found.append((likeness(value, cell, node), len(found), cell, first_line(node)))
    return max(found)[2:] if found else None


def adapt_inspect(inspect: Any) -> None:
    plain_getfile, plain_findsource = inspect.getfile, inspect.findsource

    def getfile(object: Any) -> Any:
        place = locate(object)
        return place[0] if place else plain_getfile(object)

    def findsource(object: Any) -> Any:
        if place := locate(object):
            sources.publish_all(inspect.linecache)
            return inspect.linecache.getlines(place[0]), place[1] - 1
        return plain_findsource(object)

    for ours, plain in (getfile, plain_getfile), (findsource, plain_findsource):
        setattr(inspect, plain.__name__, inspect.functools.wraps(plain)(ours))
