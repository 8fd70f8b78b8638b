"""Lets multiprocessing's `spawn` and `forkserver` children find what cells have defined.

Such a child would run the main script again, and a kernel has none. It gets the `def` and `class`
statements that are still in force, and the globals that those mention.
"""
from __future__ import annotations

import sys
from os import environ
from typing import Any

from . import sources
from .standard_library import StandardLibrary

with StandardLibrary():
    import ast
    import marshal
    import pickle

# Runs in the child. Steps can depend on later ones, so those that fail get a second try. A pool
# whose task can't be unpickled waits for ever, so a name that did not make it stands for a class
# that fails only when it is called.
REBUILD = """import marshal, os, pickle, sys
os.environ.update(variables)
sys.path[:] = path
main = vars(sys.modules["__main__"])
for name, step in 2 * steps:
 try:
  if (name, step) not in steps: continue
  if not name: exec(marshal.loads(step), main)
  elif type(step) is str: __import__(step); main[name] = sys.modules[step]
  else: main[name] = pickle.loads(step)
  steps.remove((name, step))
 except Exception: pass
def missing(name):
 if name[:2] == "__": raise AttributeError(name)
 def fail(*_, **__): raise NameError(name + " can't be sent to a spawned process; use fork")
 return type(name, (), {"__init__": fail})
main["__getattr__"] = missing
"""
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def steps() -> list[tuple[str, Any]]:
    namespace = vars(sys.modules["__main__"])
    found: dict[str, Any] = {}
    for file, code in list(sources.defining.items()):
        for node in ast.parse(getattr(code, "python", code)).body:
            if isinstance(node, DEFINITIONS):
                found.pop(node.name, None)
                if getattr(namespace.get(node.name), "__module__", "") == "__main__":
                    found[node.name] = file, node
    nodes = [each for _, node in found.values() for each in ast.walk(node)]
    mentioned = {each.id for each in nodes if isinstance(each, ast.Name)}
    # Importing `urllib` alone would not bring `urllib.request`.
    words = mentioned.union(each.attr for each in nodes if isinstance(each, ast.Attribute))
    result: list[tuple[str, Any]] = [("_", name) for name in list(sys.modules)
                                     if "." in name and words.issuperset(name.split("."))]
    for name in mentioned.intersection(namespace).difference(found):
        value = namespace[name]
        try:
            result.append((name, value.__name__ if type(value) is type(sys)
                           else pickle.dumps(value)))
        except Exception:
            pass
    return result + [("", marshal.dumps(compile(ast.Module([node], []), file, "exec", 0, True)))
                     for file, node in found.values()]


class Rebuild:
    def __reduce__(self) -> Any:
        # A fork server has the environment of the cell that started it.
        variables = {name: environ[name] for name in environ if name.startswith("HOLDFAST_")}
        return exec, (REBUILD, {"steps": steps(), "path": sys.path, "variables": variables})


def adapt_spawn(spawn: Any) -> None:
    plain = spawn.get_preparation_data

    def preparation(name: str) -> dict[str, Any]:
        data = dict(plain(name), holdfast=Rebuild())
        # A script's `__file__` may exist only on the host.
        data.pop("init_main_from_path", None)
        return data

    spawn.get_preparation_data = preparation
