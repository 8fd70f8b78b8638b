"""Makes a Python function from a tool's JSON Schema. No text of the schema becomes source code."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable

from .standard_library import StandardLibrary

with StandardLibrary():
    from keyword import iskeyword

if TYPE_CHECKING:
    from ..common.codec import Json

TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list,
         "object": dict}


class Omitted:
    """The default of an optional parameter. It shows the schema's default, and is never sent."""

    def __init__(self, shown: object) -> None:
        self.shown = shown

    def __repr__(self) -> str:
        return repr(self.shown)


def identifier(name: str) -> str:
    name = "".join(char if ("_" + char).isidentifier() else "_" for char in name)
    if not name.isascii():
        # As the compiler spells it: the micro sign in a cell's code becomes a Greek mu.
        name = compile("_" + name, "", "eval").co_names[0][1:]
    return name + "_" if iskeyword(name) else name if name.isidentifier() else "_" + name


def identifiers(names: list[str]) -> dict[str, str]:
    """A distinct Python name for each. A name that is one already keeps it."""
    chosen = {name: identifier(name) for name in names}
    taken = {name for name in names if chosen[name] == name}
    for name, python in chosen.items():
        if python != name:
            while chosen[name] in taken:
                chosen[name] += "_"
            taken.add(chosen[name])
    return chosen


def typed(value: Any, kind: type) -> Any:
    """A schema is the user's, and may hold anything anywhere."""
    return value if isinstance(value, kind) else kind()


def binder(names: list[str], more: bool) -> Any:
    """A function with these parameters that returns its arguments, so Python checks each call."""
    slots = "".join(f"p{at}," for at in range(len(names)))
    function = eval(f"lambda {slots}{'**more' * more}:([{slots}],more)", {"more": {}})
    rest = "kwargs"
    while rest in names:
        rest += "_"
    function.__code__ = function.__code__.replace(co_varnames=(*names, *[rest] * more))
    return function


def make_stub(tool: Json, python_name: str, call: Callable[[str, Json], Any]) -> Any:
    schema = typed(tool.get("parameters"), dict)
    properties = typed(schema.get("properties"), dict)
    required = [name for name in typed(schema.get("required"), list) if isinstance(name, str)]
    order = sorted({**properties, **dict.fromkeys(required)}, key=lambda key: key not in required)
    names = identifiers(order)
    unspecified = not isinstance(schema.get("properties"), dict) or any(
        key in schema for key in ("allOf", "anyOf", "oneOf", "if", "$ref"))
    more = schema.get("additionalProperties", unspecified) is not False
    bind = binder(list(names.values()), more or "patternProperties" in schema)
    defaults, notes = [], ""
    for name in order:
        field = typed(properties.get(name), dict)
        if name not in required:
            defaults.append(Omitted(field.get("default")))
        if kind := TYPES.get(str(field.get("type"))):
            bind.__annotations__[names[name]] = kind
        choices = f" (one of {field['enum']!r})" if "enum" in field else ""
        if note := typed(field.get("description"), str) + choices:
            notes += f"\n    {names[name]}: {note.lstrip()}"
    bind.__defaults__ = tuple(defaults)

    def stub(*positional: object, **named: object) -> Any:
        values, others = bind(*positional, **{names.get(key, key): named[key] for key in named})
        given = {name: value for name, value in zip(order, values) if type(value) is not Omitted}
        return call(tool["name"], {**given, **others})

    bind.__code__ = bind.__code__.replace(co_name=python_name)
    stub.__name__ = stub.__qualname__ = bind.__name__ = bind.__qualname__ = python_name
    stub.__doc__ = typed(tool.get("description"), str) + (notes and "\n\nArgs:" + notes)
    stub.__annotations__ = bind.__annotations__
    vars(stub).update(__wrapped__=bind, _tool=tool["name"])
    return stub
