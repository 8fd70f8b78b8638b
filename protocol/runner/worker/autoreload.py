"""`%autoreload`: reloads edited modules, and brings their old functions and classes up to date."""
from __future__ import annotations

import gc
import sys
from _weakref import ref
from typing import Any

from . import context, stale_modules
from .magic_table import UsageError, magic, say, words
from .standard_library import StandardLibrary

with StandardLibrary():
    from importlib import reload
    from types import FunctionType

MODES = {"0": "off", "1": "explicit", "2": "all", "3": "all", "complete": "all", "": "now"}
mode = "off"
# What `%aimport` has named: True for `name`, and False for `-name`.
chosen: dict[str, bool] = {}
# By module and name, every version that something still refers to.
versions: dict[tuple[str, str], list[Any]] = {}


def update_class(old: Any, new: Any) -> None:
    for name in {*vars(old), *vars(new)} - {"__dict__", "__weakref__"}:
        try:
            if name not in vars(new):
                delattr(old, name)
            elif not update(vars(old).get(name), vars(new)[name]):
                setattr(old, name, vars(new)[name])
        except (AttributeError, TypeError):
            pass
    for each in gc.get_referrers(old):
        if type(each) is old:
            try:
                object.__setattr__(each, "__class__", new)
            except TypeError:
                pass


def update(old: Any, new: Any) -> bool:
    """Makes `old` behave as `new` does. Returns whether it could."""
    if old is new:
        return True
    if isinstance(old, type) and isinstance(new, type):
        if old.__qualname__ != new.__qualname__ or old.__module__ != new.__module__:
            return False
        update_class(old, new)
        return True
    if type(old) is not type(new):
        return False
    if isinstance(old, (staticmethod, classmethod)):
        return update(old.__func__, new.__func__)
    if not isinstance(old, FunctionType) or old.__code__.co_freevars != new.__code__.co_freevars:
        return False
    for name in "__code__", "__defaults__", "__kwdefaults__", "__doc__", "__annotations__":
        setattr(old, name, getattr(new, name))
    # A decorator's wrapper stays the same, and the edit is in what it wraps.
    update(getattr(old, "__wrapped__", None), getattr(new, "__wrapped__", None))
    return True


def reload_module(name: str) -> None:
    module = sys.modules[name]
    own = {key: value for key, value in vars(module).items()
           if isinstance(value, (type, FunctionType)) and value.__module__ == name}
    stale_modules.drop_bytecode(name)
    try:
        reload(module)
    except Exception as error:
        return say(f"Note: reloading {name} failed, so its old code is still in use: "
                   f"{type(error).__name__}: {error}")
    for key, latest in own.items():
        alive = [each for each in versions.get((name, key), ()) if each() not in (None, latest)]
        versions[name, key] = alive + [ref(latest)]
        for each in versions[name, key]:
            update(each(), vars(module).get(key))


def reload_all(names: list[str], default: bool = True) -> None:
    # A module is listed before those that it imports, and should see their new contents.
    for name in reversed(names):
        if chosen.get(name, default) and name in sys.modules:
            reload_module(name)


@magic("%autoreload", "%autoreload [0 | 1 | 2]: reloads edited modules now, or before each cell: "
       "none, those of %aimport, or all")
def autoreload(line: str) -> None:
    global mode
    word = "".join(word for word in words(line) if not word.startswith("-"))
    wanted = MODES.get(word, word)
    if wanted not in MODES.values():
        raise UsageError("write `%autoreload 2` to reload edited modules before each cell, "
                         "`%autoreload 0` to stop, or `%autoreload` to do it once")
    if wanted != "now":
        mode = wanted
        stale_modules.reloader = None if mode == "off" else (
            lambda names: reload_all(names, mode == "all"))
    if wanted != "off":
        reload_all(list(stale_modules.edited()), wanted != "explicit")


@magic("%aimport", "%aimport NAME, -NAME: imports a module for `%autoreload 1`, or exempts one")
def choose(line: str) -> None:
    names = " ".join(words(line)).replace(",", " ").split()
    for name in names:
        chosen[name.lstrip("-")] = not name.startswith("-")
        if not name.startswith("-"):
            context.namespace[name.partition(".")[0]] = __import__(name)
    if not names:
        print(*(name if wanted else "-" + name for name, wanted in chosen.items()))
