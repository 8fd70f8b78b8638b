"""Hints that are pydantic's own go to pydantic, 1 or 2. It is used only if the caller has it."""
from __future__ import annotations

import functools
import importlib
import inspect
import json
import sys
import typing
from typing import Any

NO_DEFAULT = inspect.Parameter.empty


def library_of(thing: Any) -> Any:
    """The pydantic that a class or an object comes from, or None."""
    for kind in (thing if isinstance(thing, type) else type(thing)).__mro__:
        path = str(kind.__module__).split(".")
        if path[0] in ("pydantic", "pydantic_core", "annotated_types"):
            return sys.modules.get("pydantic.v1" if path[1:2] == ["v1"] else "pydantic")
    return None


def library_within(hint: Any) -> Any:
    parts = (*typing.get_args(hint), *getattr(hint, "__metadata__", ()))
    return library_of(hint) or next(filter(None, map(library_within, parts)), None)


def is_first_version(library: Any) -> bool:
    return str(library.VERSION).startswith("1.")


def is_field(default: Any) -> bool:
    return bool(library_of(default)) and any(
        kind.__name__ == "FieldInfo" for kind in type(default).__mro__)


def model_schema(model: Any) -> dict[str, Any]:
    """Without references, which would point nowhere once this is a part of another schema."""
    whole = model.schema() if is_first_version(library_of(model)) else model.model_json_schema()
    definitions = {f"#/{place}/{name}": part for place in ("$defs", "definitions")
                   for name, part in whole.get(place, {}).items()}

    def inline(part: Any, within: tuple[str, ...]) -> Any:
        if isinstance(part, list):
            return [inline(each, within) for each in part]
        if not isinstance(part, dict):
            return part
        rest = {key: inline(each, within) for key, each in part.items()}
        target = part.get("$ref")
        if not isinstance(target, str) or target not in definitions:
            return rest
        del rest["$ref"]
        if target in within:
            return {"type": "object", **rest}
        return {**inline(definitions[target], (*within, target)), **rest}

    return dict(inline({key: part for key, part in whole.items()
                        if key not in ("$defs", "definitions")}, ()))


def dump(value: Any) -> Any:
    """A model's fields as Python values, or the JSON form of another of pydantic's types."""
    library = library_of(value)
    first = is_first_version(library)
    if not isinstance(value, library.BaseModel):
        return (importlib.import_module(library.__name__ + ".json").pydantic_encoder if first
                else sys.modules["pydantic_core"].to_jsonable_python)(value)
    if not first:
        return value.model_dump(by_alias=True)
    fields = value.dict(by_alias=True)
    return fields.get("__root__", fields)


class Validator:
    """One hint, with its `Field` if it has one, as the only field of a model."""

    def __init__(self, library: Any, hint: Any, default: Any) -> None:
        self._first = is_first_version(library)
        by_name = "allow_population_by_field_name" if self._first else "populate_by_name"
        config: Any = {"arbitrary_types_allowed": True, by_name: True}
        if self._first:
            config = type("Config", (library.BaseConfig,), config)
        if default is NO_DEFAULT:
            # The library's own mark for "none" leaves room for a default within `Annotated`.
            default = library.Field().default
        self._model = library.create_model("Argument", __config__=config, value=(hint, default))

    @property
    def required(self) -> bool:
        if self._first:
            return bool(self._model.__fields__["value"].required)
        return bool(self._model.model_fields["value"].is_required())

    def schema(self) -> dict[str, Any]:
        try:
            [schema] = model_schema(self._model)["properties"].values()
        except (TypeError, ValueError, RuntimeError):
            # As with any hint that JSON Schema can't express.
            return {}
        return {key: part for key, part in schema.items() if (key, part) != ("title", "Value")}

    def default(self) -> Any:
        return self._model().value

    def build(self, value: Any) -> Any:
        try:
            return self._validate({"value": value}).value
        except ValueError as error:
            if not hasattr(error, "errors"):
                raise
            raise ValueError("; ".join(
                ": ".join(filter(None, (".".join(map(str, each["loc"][1:])), each["msg"])))
                for each in error.errors())) from None

    def _validate(self, fields: dict[str, Any]) -> Any:
        if self._first:
            return self._model.parse_obj(fields)
        try:
            text = json.dumps(fields)
        except (TypeError, ValueError):
            return self._model.model_validate(fields)
        # A strict model takes a date from a string only if it knows that this was JSON.
        return self._model.model_validate_json(text)


def validator_for(hint: Any, default: Any = NO_DEFAULT) -> Validator | None:
    field = default if is_field(default) else NO_DEFAULT
    library = library_of(field) or library_within(hint)
    return Validator(library, hint, field) if library else None


@functools.lru_cache(maxsize=256)
def hashable_validator(hint: Any) -> Validator | None:
    return validator_for(hint)


def shared_validator(hint: Any) -> Validator | None:
    """For a member of a record, which may come by the thousand."""
    if "pydantic" not in sys.modules:
        return None
    try:
        hash(hint)
    except TypeError:
        return validator_for(hint)
    return hashable_validator(hint)
