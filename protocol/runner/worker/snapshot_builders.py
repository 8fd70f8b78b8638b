"""What the saving and the loading side share: the functions that a saved stream may call."""
from __future__ import annotations

import builtins
import sys
from typing import Any, Callable

from . import context
from .standard_library import FOLDER, StandardLibrary

with StandardLibrary():
    from importlib import import_module

# The runner's modules can't be imported by name, so a stream finds its functions in this one.
# Their names and parameters are part of the format.
MODULE = "_holdfast_snapshot"
table: Any = type(sys)(MODULE)
# The version of each library at the save, while a checkpoint loads.
saved_versions: dict[str, str] = {}
# While saving: the classes that go by value, by the id of the dictionary behind `vars`.
class_dicts: dict[int, type] = {}
# Its formats are stable, and it raises where they are not.
TRUSTED_ACROSS_VERSIONS = "numpy"


class Lost(Exception):
    """An object can't be saved or loaded. The message is the reason, and holds no value."""


class Call:
    """Is saved as the given result of `__reduce__`, and so loads as what that builds."""

    def __init__(self, *reduced: Any) -> None:
        self.reduced = reduced

    def __reduce__(self) -> Any:
        make, *rest = self.reduced
        # Pickle would check that this one's class is that of the object being saved.
        return (new_instance if getattr(make, "__name__", "") == "__newobj__" else make, *rest)


def builder(function: Callable[..., Any]) -> Callable[..., Any]:
    function.__module__ = MODULE
    setattr(table, function.__name__, function)
    return function


def with_state(make: Any, arguments: Any, fill: Any, state: Any) -> Any:
    """Reduces in two steps, so that `state` may lead back to the object."""
    return make, arguments, state, None, None, fill


def package_of(value: Any) -> str:
    try:
        return str.partition(value.__module__, ".")[0]
    except Exception:
        return ""


def globals_of(name: str) -> dict[str, Any]:
    """A module's variables. Asking a lazy module for them would import it."""
    module = sys.modules.get(name)
    if not issubclass(type(module), type(sys)):
        return {}
    return object.__getattribute__(module, "__dict__")  # type: ignore[no-any-return]


def is_standard(name: str) -> bool:
    file = str(globals_of(name).get("__file__"))
    return name in sys.builtin_module_names or file.startswith(FOLDER) and "-packages/" not in file


def version_of(package: str) -> str:
    """The first two numbers, since a patch release keeps the layout of its objects."""
    version = globals_of(package).get("__version__")
    if not isinstance(version, str) or package == "__main__" or is_standard(package):
        return ""
    return ".".join(version.split(".")[:2])


def check_version(package: str) -> None:
    then = saved_versions.get(package)
    if then and package != TRUSTED_ACROSS_VERSIONS and version_of(package) not in ("", then):
        raise Lost(f"saved with {package} {then}, and this kernel has {version_of(package)}")


def live_objects() -> list[Any]:
    """Containers that stand for themselves in any kernel. The order is part of the format."""
    return [context.namespace, vars(builtins), sys.path, sys.modules]


@builder
def new_instance(kind: Any, *arguments: Any) -> Any:
    return kind.__new__(kind, *arguments)


@builder
def live_object(index: int) -> Any:
    return live_objects()[index]


@builder
def load_module(name: str, submodules: list[str]) -> Any:
    module = import_module(name)
    for each in submodules:
        try:
            import_module(each)
        except TimeoutError:
            raise
        except Exception:
            # Another version may lack it, and using it then raises.
            pass
    return module


@builder
def module_globals(name: str) -> Any:
    module = import_module(name)
    check_version(name.partition(".")[0])
    return vars(module)


@builder
def module_value(module: str, name: str, kind: type | None = None) -> Any:
    value = getattr(import_module(module), name, None)
    if value is None or kind and type(value) is not kind:
        raise Lost(f"part of the state of the module {module}")
    return value


@builder
def set_attributes(target: Any, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(target, name, value)


@builder
def update_dict(target: Any, values: dict[str, Any]) -> None:
    object.__getattribute__(target, "__dict__").update(values)
