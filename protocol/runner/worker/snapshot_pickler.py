"""Decides how each object is saved: by name, by value, or not at all."""
from __future__ import annotations

import sys
from typing import Any, Callable, Container

from . import context
from . import snapshot_arrays as arrays
from . import snapshot_classes as classes
from . import snapshot_code as code
from . import snapshot_instances as instances
from . import snapshot_libraries as libraries
from . import snapshot_standard as standard
from . import snapshot_tools as tools
from .snapshot_builders import (MODULE, Lost, builder, globals_of, is_standard, live_objects,
                                load_module, module_value, package_of)
from .snapshot_resources import handle_reason, lineage, names_a_handle, resource_reason
from .standard_library import StandardLibrary

with StandardLibrary():
    import copyreg
    import pickle
    from importlib import import_module

PROTOCOL = 5
# Binds the first places of the memo to `live_objects`, as `Saver` assumes.
PRELUDE = b"\x80\x05" + b"".join(
    b"c%b\nlive_object\nK%c\x85R\x940" % (MODULE.encode(), index)
    for index in range(len(live_objects()))) + b"N."
ATOM_IDS = set(map(id, (str, bytes, int, float, bool, type(None), tuple, list, dict, set)))
SHARES_MEMORY = "shares memory with another variable in a way that can't be saved"
# By package and name, for these types and their subclasses.
INHERITED: dict[str, Callable[[Any], Any]] = {
    "builtins.code": code.reduce_code,
    "builtins.cell": code.reduce_cell,
    "builtins.method": code.reduce_method,
    "builtins.property": standard.reduce_property,
    "builtins.BaseException": instances.reduce_exception,
    "functools.partialmethod": instances.reduce_instance,
    **dict.fromkeys(("argparse.Action", "argparse._ActionsContainer"), standard.reduce_argparse),
    **libraries.REDUCERS,
}


def module_values(assigned: Container[str]) -> dict[int, tuple[str, str]]:
    """Where imported modules keep their own objects, by id. Some are compared by identity.

    An import does not bring back what is at one of the `assigned` places, such as `config.LR`.
    """
    found: dict[int, tuple[str, str]] = {}
    for module in list(sys.modules):
        space = globals_of(module)
        if space is not context.namespace and module not in ("builtins", "sys", MODULE):
            package = module.partition(".")[0]
            for name, value in list(space.items()):
                kind = type(value)
                if id(kind) not in ATOM_IDS and (
                        kind is object or kind is type or package_of(kind) == package) and (
                        f"{module}.{name}" not in assigned):
                    found.setdefault(id(value), (module, name))
    return found


def is_importable(value: Any) -> bool:
    module = getattr(value, "__module__", None)
    found = sys.modules.get(module) if type(module) is str and module != "__main__" else None
    if found is None:
        return False
    for part in getattr(value, "__qualname__", "").split("."):
        found = getattr(found, part, None)
    return found is value


@builder
def module_instance(module: str, name: str, kind: Any) -> Any:
    """The module's own object, which then gets the saved state. A cell may have put it there."""
    value = getattr(import_module(module), name, None)
    return value if type(value) is kind else kind.__new__(kind)


def reduce_module_value(value: Any, module: str, name: str) -> Any:
    kind = type(value)
    if kind is object or is_standard(module) or (module, name) == ("numpy.random.mtrand", "_rand"):
        return module_value, (module, name, kind)
    if kind in copyreg.dispatch_table:
        return NotImplemented
    try:
        reduced = value.__reduce_ex__(PROTOCOL)
    except TypeError:
        return module_value, (module, name)
    if reduced[0] is getattr(copyreg, "__newobj__") and len(reduced[1]) == 1 and not any(
            reduced[3:4]):
        return (module_instance, (module, name, kind), *reduced[2:])
    return reduced


class Saver(pickle.Pickler):
    """Each `dump` writes a record, which may refer to the objects of earlier ones."""

    def __init__(self, file: Any, owned: dict[int, tuple[str, str]]) -> None:
        super().__init__(file, PROTOCOL)
        self.memo = {id(each): (at, each) for at, each in enumerate(live_objects())}
        self.file, self.owned = file, owned
        self.name = ""
        # The object that was begun last, and so the one to blame for a failure.
        self.latest: Any = None
        # By a type's id. The type is kept too, so that the id stays its own.
        self.reducers: dict[int, tuple[Any, type]] = {}
        self.scopes = {id(each): each for each in context.namespace.values() if type(each) is dict}
        self.named = {id(each): name for name, each in context.namespace.items()}
        self.storages: dict[Any, Any] = {}
        # By the id of what holds some memory: it, the first name to use it, and if that copied it.
        self.memory: dict[int, tuple[Any, str, bool]] = {}

    def reducer_override(self, value: Any) -> Any:
        self.latest = value
        try:
            reducer = self.reducers[id(type(value))][0]
        except KeyError:
            reducer = self.choose(value)
            self.reducers[id(type(value))] = reducer, type(value)
        if reducer:
            return reducer(value)
        if id(value) in self.owned:
            return reduce_module_value(value, *self.owned[id(value)])
        return NotImplemented

    def choose(self, value: Any) -> Any:
        """How objects of this type are saved. None leaves them to pickle."""
        kind = type(value)
        names = lineage(kind)
        if reason := resource_reason(value):
            return lambda each: self.reduce_resource(each, reason)
        if names[0] in standard.REDUCERS:
            return standard.REDUCERS[names[0]]
        own = {"builtins.type": self.reduce_class, "builtins.function": self.reduce_function,
               "builtins.module": self.reduce_module, "numpy.ndarray": self.reduce_array,
               "numpy.void": self.reduce_record, "functools._lru_cache_wrapper": self.reduce_cached,
               "torch.TypedStorage": lambda each: libraries.reduce_storage(each, self.storages),
               **INHERITED}
        for name in names:
            if name in own:
                return own[name]
        if "enum.Enum" in names:
            return (lambda _: NotImplemented) if is_importable(kind) else instances.reduce_member
        reducer: Any = (instances.reduce_instance if instances.reruns_code(kind)
                        else instances.reduce_extended if instances.may_drop_attributes(kind)
                        else None)
        fields = [*instances.dict_of(value), *(name for _, name, _ in instances.slots_of(value))]
        if handles := list(filter(names_a_handle, fields)):
            return lambda each: self.reduce_holder(each, handles, reducer)
        return reducer and (lambda each: reduce_module_value(each, *self.owned[id(each)])
                            if id(each) in self.owned else reducer(each))

    def reduce_resource(self, value: Any, reason: str) -> Any:
        for name in "stdin", "stdout", "stderr":
            if value is getattr(sys, f"__{name}__"):
                return module_value, ("sys", name)
        raise Lost(reason)

    def reduce_holder(self, value: Any, handles: list[str], reducer: Any) -> Any:
        for name in handles:
            if reason := handle_reason(name, getattr(value, name, None)):
                raise Lost("holds " + reason)
        return reducer(value) if reducer else NotImplemented

    def reduce_class(self, cls: Any) -> Any:
        if reduced := tools.reduce_tool(cls):
            return reduced
        if is_importable(cls) or cls in (type(None), type(...), type(NotImplemented)):
            return NotImplemented
        if reduced := standard.reduce_runner_value(cls):
            return reduced
        if package_of(cls) != "__main__" and id(cls) in self.owned:
            return module_value, self.owned[id(cls)]
        return classes.reduce_class(cls) if cls.__flags__ & classes.HEAP_TYPE else NotImplemented

    def reduce_function(self, function: Any) -> Any:
        if reduced := tools.reduce_tool(function):
            return reduced
        # A cell's function may have taken the place and the name of a library's.
        if function.__globals__ is not context.namespace and is_importable(function):
            return NotImplemented
        return standard.reduce_runner_value(function) or code.reduce_function(function, self.scopes)

    def reduce_cached(self, cached: Any) -> Any:
        return NotImplemented if is_importable(cached) else code.reduce_cached(cached)

    def reduce_module(self, module: Any) -> Any:
        if reduced := tools.reduce_tool(module):
            return reduced
        name = module.__name__
        if sys.modules.get(name) is not module:
            name = next((key for key, each in sys.modules.items() if each is module), None)
        if not name:
            raise Lost("a module that can't be imported by name")
        # `import a.b` binds only `a`. Private submodules come with the public ones.
        return load_module, (name, [each for each in list(sys.modules) if each.startswith(
            name + ".") and "._" not in each[len(name):] and sys.modules[each] is not None])

    def reduce_array(self, array: Any) -> Any:
        if type(array) is not sys.modules["numpy"].ndarray and id(array) in self.owned:
            return NotImplemented
        return arrays.reduce_array(array, self.file.keep, self.use)

    def reduce_record(self, record: Any) -> Any:
        if record.base is not None:
            self.use(arrays.root_of(record), True)
        return NotImplemented

    def use(self, holder: Any, copied: bool) -> None:
        """Two names can't both have some memory if either gets a copy of it."""
        start = self.named.get(id(holder), self.name) if copied else self.name
        _, first, was_copied = self.memory.setdefault(
            id(holder), (holder, start, copied and start == self.name))
        if (copied or was_copied) and first != self.name and (
                context.namespace.get(self.name) is not holder):
            raise Lost(SHARES_MEMORY)
