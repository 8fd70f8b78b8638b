"""Python functions as tools."""
from __future__ import annotations

import enum
import functools
import inspect
import re
from typing import Any, Callable, Iterable

from ._hints import SCALARS, from_json, resolve, schema_of

GOOGLE_SECTION = re.compile(r"^(?:Args|Arguments|Parameters):\n((?:[ \t]+.*\n|\n)+)", re.M)
GOOGLE_ENTRY = re.compile(r"^([ \t]+)(?P<name>\w+)(?: \(.*?\))?:(?P<text>.*\n(?:\1[ \t].*\n)*)",
                          re.M)
SPHINX_ENTRY = re.compile(r"^:param (?:[^:\n]* )?(?P<name>\w+):(?P<text>.*\n(?:[ \t].*\n)*)", re.M)


def read_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The text without what it says of each parameter, and that."""
    text += "\n"
    entries = list(SPHINX_ENTRY.finditer(text))
    for section in GOOGLE_SECTION.findall(text):
        entries += GOOGLE_ENTRY.finditer(section)
    if entries:
        text = GOOGLE_SECTION.sub("", SPHINX_ENTRY.sub("", text))
    return text.strip(), {entry["name"]: " ".join(entry["text"].split()) for entry in entries}


class Tool:
    """A function that cells may call. What is not given comes from the function itself."""

    def __init__(self, function: Callable[..., Any], *, name: str | None = None,
                 description: str | None = None, parameters: dict[str, Any] | None = None) -> None:
        if not callable(function):
            raise TypeError(f"a tool must be a function or a Tool, not {function!r}")
        inner: Any = function
        while isinstance(inner, functools.partial):
            inner = inner.func
        own_name: str = getattr(inner, "__name__", "")
        if not name and not own_name.isidentifier():
            raise ValueError(f"{function!r} has no name; pass Tool(function, name=...)")
        summary, notes = read_docstring(inspect.getdoc(inner) or "")
        self.function = function
        self.name = name or own_name
        self.description = summary if description is None else description
        self._hints: dict[str, Any] = {}
        self._positional: list[inspect.Parameter] = []
        self.parameters = self._read_signature(inner, notes) if parameters is None else parameters

    def _read_signature(self, inner: Any, notes: dict[str, str]) -> dict[str, Any]:
        try:
            signature = inspect.signature(self.function)
        except ValueError:
            raise ValueError(f"{self.name} has no signature; pass Tool(parameters=...)") from None
        scope = getattr(inspect.unwrap(inner), "__globals__", {})
        schema: dict[str, Any] = {"type": "object", "properties": {}, "required": [],
                                  "additionalProperties": False}
        for name, parameter in signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                schema["additionalProperties"] = True
            # What a partial has bound is the caller's: a cell neither sees nor replaces it.
            if (parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
                    or name in self._bound()):
                continue
            if parameter.kind is parameter.POSITIONAL_ONLY:
                self._positional.append(parameter)
            self._hints[name] = resolve(parameter.annotation, scope)
            entry = schema["properties"][name] = schema_of(self._hints[name])
            if name in notes:
                entry["description"] = notes[name]
            default = parameter.default
            if isinstance(default, enum.Enum):
                default = default.value
            if default is parameter.empty:
                schema["required"].append(name)
            elif type(default) in SCALARS and repr(default) not in ("inf", "-inf", "nan"):
                entry["default"] = default
        return schema

    def _bound(self) -> dict[str, Any]:
        return self.function.keywords if isinstance(self.function, functools.partial) else {}

    def _bind(self, arguments: dict[str, Any]) -> Callable[[], Any]:
        for name in self._bound().keys() & arguments.keys():
            raise TypeError(f"{self.name}() got an unexpected keyword argument {name!r}")
        named = {key: from_json(value, self._hints.get(key)) for key, value in arguments.items()}
        leading = [named.pop(each.name) if each.default is each.empty
                   else named.pop(each.name, each.default) for each in self._positional]
        return functools.partial(self.function, *leading, **named)


def as_tools(given: Iterable[Tool | Callable[..., Any]] | None) -> list[Tool] | None:
    if given is None:
        return None
    return [tool if isinstance(tool, Tool) else Tool(tool) for tool in given]
