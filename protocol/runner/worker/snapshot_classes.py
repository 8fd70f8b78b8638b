"""Saves classes by value: first an empty class, then its members."""
from __future__ import annotations

import abc
import gc
from typing import Any

from . import snapshot_code
from .snapshot_builders import Call, Lost, builder, class_dicts, package_of, with_state
from .standard_library import StandardLibrary

with StandardLibrary():
    from types import FunctionType, GetSetDescriptorType, MemberDescriptorType

IMMUTABLE_TYPE = 1 << 8
HEAP_TYPE = 1 << 9
METHODS = FunctionType, classmethod, staticmethod, property
abc_internals: Any = abc


@builder
def make_class(meta: Any, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
    """Runs no metaclass and no `__init_subclass__`: what they did is among the saved members."""
    if not snapshot_code.same_python and any(
            package_of(each) not in ("__main__", "abc", "builtins") for each in meta.__mro__):
        raise Lost(snapshot_code.OTHER_PYTHON)
    hooks = {each: vars(each)["__init_subclass__"] for base in bases for each in base.__mro__
             if each.__flags__ & (HEAP_TYPE | IMMUTABLE_TYPE) == HEAP_TYPE
             and "__init_subclass__" in vars(each)}
    try:
        for each in hooks:
            type.__setattr__(each, "__init_subclass__", classmethod(lambda _: None))
        cls = type.__new__(meta, name, bases, body)
    finally:
        for each, hook in hooks.items():
            type.__setattr__(each, "__init_subclass__", hook)
    if isinstance(cls, abc.ABCMeta):
        abc_internals._abc_init(cls)
    return cls


@builder
def set_members(cls: type, members: dict[str, Any]) -> None:
    for name, value in members.items():
        type.__setattr__(cls, name, value)


@builder
def fill_class(cls: Any, state: Any) -> None:
    members, registered = state[2:]
    set_members(cls, members)
    for each in registered:
        abc.ABCMeta.register(cls, each)


def reduce_class(cls: Any) -> Any:
    class_dicts[id(gc.get_referents(vars(cls))[0])] = cls
    # From 3.15 on, all classes share the descriptors of `__dict__` and `__weakref__`.
    members = {name: value for name, value in vars(cls).items() if name != "_abc_impl" and not (
        type(value) in (MemberDescriptorType, GetSetDescriptorType)
        and (value.__objclass__ is cls or name in ("__dict__", "__weakref__")))}
    body = {name: members.pop(name) for name in ("__module__", "__slots__") if name in members}
    body["__qualname__"] = cls.__qualname__
    methods = {name: members.pop(name) for name in list(members) if type(members[name]) in METHODS}
    registered = []
    if isinstance(cls, abc.ABCMeta):
        registered = [each() for each in abc_internals._get_dump(cls)[0] if each()]
    # Methods come first, since other members may be instances that need them to load.
    return with_state(make_class, (type(cls), cls.__name__, cls.__bases__, body), fill_class,
                      (Call(set_members, (cls, methods)), methods, members, registered))
