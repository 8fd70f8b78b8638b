"""Python functions as tools."""
from __future__ import annotations

import contextlib
import functools
import inspect
import json
import re
from typing import Any, Callable, Iterable, Protocol

from . import _langchain
from ._arguments import from_json
from ._forms import to_json, with_bytes
from ._hints import SCALARS, description_in, resolve, schema_of
from ._pydantic import is_field, validator_for

GOOGLE_SECTION = re.compile(r"^(?:Args|Arguments|Parameters):\n((?:[ \t]+.*\n|\n)+)", re.M)
GOOGLE_ENTRY = re.compile(r"^([ \t]+)(?P<name>\w+)(?: \(.*?\))?:(?P<text>.*\n(?:\1[ \t].*\n)*)",
                          re.M)
SPHINX_ENTRY = re.compile(r"^:param (?:[^:\n]* )?(?P<name>\w+):(?P<text>.*\n(?:[ \t].*\n)*)", re.M)


class Invokable(Protocol):
    """A LangChain tool, to a type checker."""

    @property
    def invoke(self) -> Callable[..., Any]:
        ...


def read_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The text without what it says of each parameter, and that."""
    text += "\n"
    entries = list(SPHINX_ENTRY.finditer(text))
    for section in GOOGLE_SECTION.findall(text):
        entries += GOOGLE_ENTRY.finditer(section)
    if entries:
        text = GOOGLE_SECTION.sub("", SPHINX_ENTRY.sub("", text))
    return text.strip(), {entry["name"]: " ".join(entry["text"].split()) for entry in entries}


class Parameter:
    """One that a cell may pass. A pydantic `Field` says more about it, and is not its default."""

    def __init__(self, declared: inspect.Parameter, scope: dict[str, Any]) -> None:
        self.declared = declared
        self.is_positional = declared.kind is declared.POSITIONAL_ONLY
        self._hint = resolve(declared.annotation, scope)
        self._validator = validator_for(self._hint, declared.default)
        self.has_own_default = (declared.default is not declared.empty
                                and not is_field(declared.default))
        self.required = not self.has_own_default and (
            not self._validator or self._validator.required)

    def schema(self) -> dict[str, Any]:
        schema = ({**self._validator.schema(), **description_in(self._hint)} if self._validator
                  else schema_of(self._hint))
        if self.has_own_default:
            with contextlib.suppress(TypeError, ValueError, RecursionError):
                shown = json.loads(json.dumps(self.declared.default, default=to_json,
                                              allow_nan=False))
                if type(shown) in SCALARS:
                    schema["default"] = shown
        return schema

    def default(self) -> Any:
        if self._validator and not self.has_own_default:
            return self._validator.default()
        return self.declared.default

    def build(self, value: Any) -> Any:
        if value is None and self.declared.default is None:
            return None
        return self._validator.build(value) if self._validator else from_json(value, self._hint)


class Tool:
    """A function that cells may call. What is not given comes from the function itself."""

    def __init__(self, function: Callable[..., Any] | Invokable, *, name: str | None = None,
                 description: str | None = None, parameters: dict[str, Any] | None = None) -> None:
        if _langchain.is_langchain_tool(function):
            tool: Any = function
            function, name = _langchain.function_of(tool), name or tool.name
            description = tool.description if description is None else description
            parameters = _langchain.parameters_of(tool) if parameters is None else parameters
        if not callable(function):
            raise TypeError("a tool must be a function, a Tool or a LangChain tool, not "
                            + repr(function))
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
        self._declared: dict[str, Parameter] = {}
        self.parameters = self._read_signature(inner, notes) if parameters is None else parameters

    def _read_signature(self, inner: Any, notes: dict[str, str]) -> dict[str, Any]:
        try:
            signature = inspect.signature(self.function)
        except ValueError:
            raise ValueError(f"{self.name} has no signature; pass Tool(parameters=...)") from None
        inner = inspect.unwrap(inner)
        scope = getattr(inner, "__globals__", None) or getattr(
            inspect.getmodule(inner), "__dict__", {})
        schema: dict[str, Any] = {"type": "object", "properties": {}, "required": [],
                                  "additionalProperties": False}
        for name, parameter in signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                schema["additionalProperties"] = True
            # What a partial has bound is the caller's: a cell neither sees nor replaces it.
            if (parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
                    or name in self._bound()):
                continue
            declared = self._declared[name] = Parameter(parameter, scope)
            entry = schema["properties"][name] = declared.schema()
            if name in notes:
                entry["description"] = notes[name]
            if declared.required:
                schema["required"].append(name)
        return schema

    def _bound(self) -> dict[str, Any]:
        return self.function.keywords if isinstance(self.function, functools.partial) else {}

    def _bind(self, arguments: dict[str, Any]) -> Callable[[], Any]:
        for name in self._bound().keys() & arguments.keys():
            raise TypeError(f"{self.name}() got an unexpected keyword argument {name!r}")
        named = {key: with_bytes(value) for key, value in arguments.items()}
        for name, parameter in self._declared.items():
            if name in named:
                try:
                    named[name] = parameter.build(named[name])
                except (TypeError, ValueError, ArithmeticError) as error:
                    raise ValueError(f"argument {name!r} of {self.name}(): {error}") from error
            elif parameter.required:
                raise TypeError(f"{self.name}() is missing the argument {name!r}")
            elif not parameter.has_own_default or parameter.is_positional:
                named[name] = parameter.default()
        leading = [named.pop(name) for name, each in self._declared.items() if each.is_positional]
        return functools.partial(self.function, *leading, **named)


def as_tools(given: Iterable[Tool | Callable[..., Any] | Invokable] | None) -> list[Tool] | None:
    if given is None:
        return None
    return [tool if isinstance(tool, Tool) else Tool(tool) for tool in given]
