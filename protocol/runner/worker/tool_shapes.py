"""Says what a parameter's schema holds beyond its type, such as an object's keys, for `help`."""
from __future__ import annotations

from typing import Any

NAMES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list",
         "object": "dict", "null": "None"}
DEEPEST = 12


def shape_note(field: dict[str, Any], schema: dict[str, Any]) -> str:
    """Empty where the annotation, and the list of choices, have said it all."""
    text = shape({**field, "enum": None}, schema, set(), 0)
    return "" if text == "Any" or text == name_of(field.get("type")) else f" ({text})"


def name_of(kind: object) -> str:
    return NAMES.get(str(kind), "Any")


def member(field: dict[str, Any], key: str, kind: type) -> Any:
    """A schema is the user's, and may hold anything anywhere."""
    return field[key] if isinstance(field.get(key), kind) else kind()


def shape(value: Any, schema: dict[str, Any], spelled_out: set[str], depth: int) -> str:
    """Each definition is spelled out once and then named, since it may refer to itself."""
    def inner(part: Any) -> str:
        return shape(part, schema, spelled_out, depth + 1) if depth < DEEPEST else "..."

    field = value if isinstance(value, dict) else {}
    if name := member(field, "$ref", str).rpartition("/")[2]:
        known = member(schema, "$defs", dict) or member(schema, "definitions", dict)
        if name in spelled_out or name not in known:
            return str(name)
        spelled_out.add(name)
        return f"{name} {inner(known[name])}"
    if choices := member(field, "enum", list):
        return " | ".join(map(repr, choices))
    if parts := member(field, "anyOf", list) or member(field, "oneOf", list):
        return " | ".join(dict.fromkeys(map(inner, parts)))
    if parts := member(field, "allOf", list):
        return " & ".join(map(inner, parts))
    if keys := member(field, "properties", dict):
        required = member(field, "required", list)
        return "{%s}" % ", ".join(f"{key!r}{'?' * (key not in required)}: {inner(keys[key])}"
                                  for key in keys)
    if items := member(field, "items", dict):
        return f"list[{inner(items)}]"
    names = " | ".join(map(name_of, member(field, "type", list) or [field.get("type")]))
    form = member(field, "format", str)
    return f"bytes | {names}" if form == "binary" else f"{form} {names}".lstrip()
