"""Hooks into the cells' imports, so that a feature costs nothing until a cell uses it."""
from __future__ import annotations

import sys
from typing import Any, Callable, Iterator

# By module name: what adapts a module once it has been imported, and what stands in for one.
adapters: dict[str, Callable[[Any], None]] = {}
provided: dict[str, Callable[[Any], None]] = {}
ModuleSpec: Any = type(sys.__spec__)


def adapt(name: str, module: Any) -> None:
    try:
        adapters[name](module)
    except Exception:
        # The name may be that of the user's own module.
        pass


def add_adapter(name: str, adapter: Callable[[Any], None]) -> None:
    adapters[name] = adapter
    if name in sys.modules:
        adapt(name, sys.modules[name])


class Loader:
    """Stands in for a module's loader for the time of one import."""

    def __init__(self, original: Any, execute: Callable[[Any], None]) -> None:
        self.original = original
        self.exec_module = execute

    def create_module(self, spec: Any) -> Any:
        return self.original and self.original.create_module(spec)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)


def find_elsewhere(name: str, path: Any = None, target: Any = None) -> Any:
    specs = (finder.find_spec(name, path, target) for finder in sys.meta_path
             if type(finder) is not Finder and hasattr(finder, "find_spec"))
    return next(filter(None, specs), None)


class Finder:
    def __init__(self, before_import: Callable[[str, Any], bool]) -> None:
        self.before_import = before_import

    def find_distributions(self, *_: object, **__: object) -> Iterator[Any]:
        """`importlib.metadata` asks each finder, and the next ones should see new packages too."""
        self.before_import("", None)
        return iter(())

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        # The import that is under way would miss a finder that has just been added.
        new_finders = self.before_import(name, path)
        if name in provided:
            return ModuleSpec(name, Loader(None, provided[name]))
        if name not in adapters and not new_finders:
            return None
        spec = find_elsewhere(name, path, target)
        if spec is None or not hasattr(spec.loader, "exec_module"):
            return spec
        original = spec.loader

        def execute(module: Any) -> None:
            spec.loader = module.__loader__ = original
            original.exec_module(module)
            adapt(name, module)

        spec.loader = Loader(original, execute)
        return spec
