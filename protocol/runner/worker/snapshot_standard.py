"""Saves objects of the standard library and of the runner that pickle refuses or gets wrong."""
from __future__ import annotations

import builtins
import gc
import sys
from typing import Any, Callable

from .snapshot_builders import (Call, Lost, builder, class_dicts, module_value, set_attributes,
                                update_dict, with_state)
from .standard_library import StandardLibrary

with StandardLibrary():
    import weakref
    from types import MappingProxyType

RUNNER_CLASSES = "SList", "CapturedIO", "CapturedDisplay", "TimeitResult"


@builder
def make_proxy(mapping: Any) -> Any:
    return MappingProxyType(mapping)


def reduce_mapping_proxy(proxy: Any) -> Any:
    mapping = gc.get_referents(proxy)[0]
    owner = class_dicts.get(id(mapping))
    return (make_proxy, (mapping,)) if owner is None else (vars, (owner,))


@builder
def make_dict_view(kind: type, method: str, mapping: Any) -> Any:
    return getattr(kind, method)(mapping)


def reduce_dict_view(view: Any) -> Any:
    kind, _, method = type(view).__name__.partition("_")
    owner = dict if kind == "dict" else sys.modules["collections"].OrderedDict
    return make_dict_view, (owner, method, gc.get_referents(view)[0])


@builder
def make_reference(target: Any) -> Any:
    # A new set is gone at once, which leaves a dead reference.
    return weakref.ref(set() if target is None else target)


def reduce_reference(reference: Any) -> Any:
    if reference.__callback__:
        raise Lost("a weak reference with a callback")
    return make_reference, (reference(),)


def reduce_weak_mapping(mapping: Any) -> Any:
    return type(mapping), (), None, None, iter(list(mapping.items()))


def reduce_wrapper(method: Any) -> Any:
    return with_state(type(method), (method.__func__,), update_dict, vars(method))


def reduce_property(value: Any) -> Any:
    parts = value.fget, value.fset, value.fdel, value.__doc__
    if type(value) is property:
        return property, parts
    return with_state(make_property, (type(value), parts), update_dict,
                      getattr(value, "__dict__", {}))


@builder
def make_property(kind: Any, parts: Any) -> Any:
    value = property.__new__(kind)
    property.__init__(value, *parts)
    return value


def reduce_cached_property(value: Any) -> Any:
    return with_state(type(value), (value.func,), set_attributes, {"attrname": value.attrname})


@builder
def make_typing(kind: Any, arguments: Any, options: dict[str, Any], module: str) -> Any:
    value = kind(*arguments, **options)
    try:
        value.__module__ = module
    except AttributeError:
        # An alias takes the module of its caller, and keeps it.
        pass
    return value


def reduce_typing(value: Any) -> Any:
    """Pickle saves these by name, which a cell's own don't have until they are loaded."""
    if value.__module__ not in ("__main__", "typing", None) or (
            vars(sys.modules["typing"]).get(value.__name__) is value):
        return NotImplemented
    arguments = [value.__name__, *getattr(value, "__constraints__", ())]
    arguments += [getattr(value, name) for name in ("__supertype__", "__value__")
                  if hasattr(value, name)]
    options = {name: getattr(value, f"__{name}__") for name in (
        "bound", "covariant", "contravariant", "infer_variance", "type_params")
        if getattr(value, f"__{name}__", None)}
    if getattr(value, "has_default", bool)():
        options["default"] = value.__default__
    return make_typing, (type(value), arguments, options, value.__module__)


def reduce_forward(value: Any) -> Any:
    """It holds compiled code, which would tie it to one version of Python."""
    return NotImplemented if sys.version_info >= (3, 14) else (
        type(value), (value.__forward_arg__,))


@builder
def find_match(pattern: Any, text: Any, start: int, end: int, groups: Any) -> Any:
    tries = pattern.match(text, start, end), pattern.fullmatch(text, start, end)
    for matches in tries, pattern.finditer(text, start, end):
        for match in matches:
            if match and match.regs == groups:
                return match
    raise Lost("a match that can't be found again")


def reduce_argparse(value: Any) -> Any:
    """It compares a string by identity."""
    suppress = sys.modules["argparse"].SUPPRESS
    make, arguments, state = value.__reduce_ex__(5)[:3]
    return make, arguments, {
        name: Call(module_value, ("argparse", "SUPPRESS")) if each is suppress else each
        for name, each in state.items()}


def reduce_proxy(_: Any) -> Any:
    raise Lost("a weak proxy")


# By the package and name of the exact type.
REDUCERS: dict[str, Callable[[Any], Any]] = {
    "builtins.mappingproxy": reduce_mapping_proxy,
    "builtins.classmethod": reduce_wrapper,
    "builtins.staticmethod": reduce_wrapper,
    "functools.cached_property": reduce_cached_property,
    "builtins.SList": lambda lines: (type(lines), (list(lines),)),
    "re.Match": lambda it: (find_match, (it.re, it.string, it.pos, it.endpos, it.regs)),
    "_struct.Struct": lambda value: (type(value), (value.format,)),
    "_weakrefset.WeakSet": lambda value: (type(value), (list(value),)),
    "weakref.WeakKeyDictionary": reduce_weak_mapping,
    "weakref.WeakValueDictionary": reduce_weak_mapping,
    "typing.ForwardRef": reduce_forward,
    **dict.fromkeys(("builtins.weakref", "weakref.ReferenceType"), reduce_reference),
    **dict.fromkeys(("builtins.weakproxy", "builtins.weakcallableproxy", "weakref.ProxyType",
                     "weakref.CallableProxyType"), reduce_proxy),
    **{f"builtins.{kind}_{part}": reduce_dict_view
       for kind in ("dict", "odict") for part in ("keys", "values", "items")},
    **{f"typing.{name}": reduce_typing
       for name in ("TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType")},
}


@builder
def runner_value(name: str) -> Any:
    if name not in RUNNER_CLASSES:
        return getattr(builtins, name)
    from . import commands, output_magics, timing
    return {**vars(commands), **vars(output_magics), **vars(timing)}[name]


def reduce_runner_value(value: Any) -> Any:
    """For a function or class. Returns None if it is not the runner's."""
    owner = str(value.__globals__.get("__name__") if type(value) is type(runner_value)
                else getattr(value, "__module__", ""))
    if owner == "builtins" and value.__name__ in RUNNER_CLASSES:
        return runner_value, (value.__name__,)
    if not owner.startswith(("holdfast.worker.", "holdfast.common.")):
        return None
    if value.__name__ in RUNNER_CLASSES or vars(builtins).get(value.__name__) is value:
        return runner_value, (value.__name__,)
    raise Lost("a part of the kernel itself")
