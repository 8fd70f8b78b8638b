"""Saves instances so that loading runs none of their constructors or setters again."""
from __future__ import annotations

from typing import Any

from .snapshot_builders import builder, package_of, update_dict, with_state
from .snapshot_classes import HEAP_TYPE
from .standard_library import StandardLibrary

with StandardLibrary():
    from collections import OrderedDict, defaultdict, deque
    from types import FunctionType, MemberDescriptorType

NATIVE_METHODS = type(object.__new__), type(object.__init__)
PICKLING_HOOKS = {"__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__getnewargs__",
                  "__getnewargs_ex__"}
IMMUTABLE: Any = int, float, complex, str, bytes, tuple
MUTABLE: Any = OrderedDict, defaultdict, dict, list, set, deque


def slots_of(value: Any) -> list[tuple[type, str, Any]]:
    found = []
    for owner in type(value).__mro__:
        if "__slots__" in vars(owner):
            for name, slot in vars(owner).items():
                if type(slot) is MemberDescriptorType:
                    try:
                        found.append((owner, name, slot.__get__(value)))
                    except AttributeError:
                        pass
    return found


def dict_of(value: Any) -> dict[str, Any]:
    if not type(value).__dictoffset__:
        return {}
    found: dict[str, Any] = object.__getattribute__(value, "__dict__")
    return found


def builtin_base(kind: type) -> Any:
    """The built-in type that holds an instance's data, if its class adds only Python to that."""
    for each in kind.__mro__:
        if each is object or each in IMMUTABLE or each in MUTABLE:
            return each
        native = not each.__flags__ & HEAP_TYPE or any(
            type(vars(each).get(name)) in NATIVE_METHODS for name in ("__new__", "__init__"))
        if native:
            break
    return None


def reruns_code(kind: type) -> bool:
    """Whether pickle would rebuild an instance through methods that were not written for that."""
    base = builtin_base(kind)
    if not base or kind is base or package_of(kind) != "__main__" and base not in MUTABLE:
        return False
    own = {name for each in kind.__mro__[:kind.__mro__.index(base)]
           if "_fields" not in vars(each) for name in vars(each)}
    return not own & PICKLING_HOOKS and (base in MUTABLE or bool(
        own & {"__new__", "__getattr__", "__getattribute__", "__setattr__", "__hash__"}))


def may_drop_attributes(kind: type) -> bool:
    """Whether a cell's class inherits a `__reduce__` that knows nothing of what the class adds."""
    owners = [each for each in kind.__mro__[:-1] if PICKLING_HOOKS & set(vars(each))]
    return package_of(kind) == "__main__" and bool(kind.__dictoffset__ and owners) and (
        package_of(owners[0]) != "__main__")


def reduce_extended(value: Any) -> Any:
    reduced = value.__reduce_ex__(5)
    if type(reduced) is str or not vars(value):
        return reduced
    make, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    if state is None:
        return make, arguments, vars(value), items, pairs, update_dict
    if not isinstance(state, dict) and hasattr(value, "__setstate__"):
        return make, arguments, (state, vars(value)), items, pairs, set_both_states
    return reduced


@builder
def set_both_states(value: Any, states: Any) -> None:
    value.__setstate__(states[0])
    # What `__setstate__` has rebuilt is newer than its saved form.
    update_dict(value, {**states[1], **vars(value)})


@builder
def make_instance(kind: type, base: Any, arguments: tuple[Any, ...], early: Any = None) -> Any:
    value = base.__new__(kind, *arguments)
    if early:
        fill_instance(value, (object, (), *early))
    if base in (deque, defaultdict):
        base.__init__(value, *arguments)
    return value


@builder
def fill_instance(value: Any, state: Any) -> None:
    base, items, attributes, slots = state
    if issubclass(base, dict):
        for key, item in items:
            base.__setitem__(value, key, item)
    elif items:
        (set.update if base is set else base.extend)(value, items)
    # Clearing it first keeps the order of attributes, some of which may have been set early.
    dict_of(value).clear()
    dict_of(value).update(attributes)
    for owner, name, item in slots:
        vars(owner)[name].__set__(value, item)


def is_constant(value: Any) -> bool:
    return (all(map(is_constant, value)) if type(value) is tuple
            else value is None or type(value) in (bool, *IMMUTABLE))


def reduce_instance(value: Any) -> Any:
    base = builtin_base(type(value))
    arguments = (base.__getnewargs__(value) if base in IMMUTABLE
                 else ((), value.maxlen) if base is deque
                 else (value.default_factory,) if base is defaultdict else ())
    items = (list(base.items(value)) if issubclass(base, dict)
             else list(base.__iter__(value)) if base in MUTABLE else [])
    attributes, slots, early = dict_of(value), slots_of(value), None
    if isinstance(getattr(type(value), "__hash__"), FunctionType):
        if all(map(is_constant, attributes.values())) and not items and not slots:
            return make_instance, (type(value), base, arguments, (attributes, ()))
        # In a graph, a node is put into its neighbours' sets before its own state has loaded.
        early = ({name: item for name, item in attributes.items() if is_constant(item)},
                 [slot for slot in slots if is_constant(slot[2])])
    return with_state(make_instance, (type(value), base, arguments, early), fill_instance,
                      (base, items, attributes, slots))


def reduce_member(member: Any) -> Any:
    """A member of an enum that is saved by value, and so can't look it up yet."""
    mixed = type(member)._member_type_
    base: Any = next((each for each in IMMUTABLE if issubclass(mixed, each)), object)
    arguments = () if base is object else base.__getnewargs__(member)
    return with_state(make_instance, (type(member), base, arguments), update_dict, vars(member))


@builder
def make_exception(kind: type, base: Any, arguments: tuple[Any, ...]) -> Any:
    error = base.__new__(kind, *arguments)
    base.__init__(error, *arguments)
    return error


@builder
def fill_exception(error: BaseException, state: Any) -> None:
    fields, attributes, slots = state
    for name, value in fields.items():
        object.__setattr__(error, name, value)
    fill_instance(error, (object, (), attributes, slots))


def reduce_exception(error: Any) -> Any:
    """Pickle's own way calls the class with `args`, which its `__init__` may change again."""
    order = type(error).__mro__
    base: Any = next(each for each in order if package_of(each) == "builtins")
    if any(PICKLING_HOOKS & set(vars(each)) for each in order[:order.index(base)]):
        return NotImplemented
    # `obj` is whatever lacked an attribute, and the other two are read-only parts of a group.
    names = [name for each in base.__mro__ for name, field in vars(each).items()
             if type(field) is MemberDescriptorType
             and name not in ("obj", "message", "exceptions")]
    fields = {name: value for name in ("args", "__cause__", "__context__", *names)
              if (value := getattr(error, name, None)) is not None}
    arguments = ((error.message, error.exceptions) if "ExceptionGroup" in base.__name__
                 else base.__reduce__(error)[1])
    return with_state(make_exception, (type(error), base, arguments), fill_exception,
                      (fields, vars(error), slots_of(error)))
