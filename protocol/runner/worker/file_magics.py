"""The magics for the working directory, the environment and files."""
from __future__ import annotations

import os
import sys
from typing import Any

from ..common.codec import from_json
from . import context
from .magic_table import UsageError, expand, forget_listings, magic, options, words
from .standard_library import StandardLibrary

with StandardLibrary():
    import re
    from importlib.util import find_spec

previous_directory = ""


@magic("%pwd", "%pwd: returns the working directory")
def working_directory(_: str) -> str:
    return os.getcwd()


@magic("%cd", "%cd [-q] [DIRECTORY | -]: changes the working directory")
def change_directory(line: str) -> None:
    global previous_directory
    given, line = options(line, "q")
    path = " ".join(words(line)) or "~"
    try:
        here = os.getcwd()
    except OSError:
        here = ""
    os.chdir((previous_directory or ".") if path == "-"
             else os.path.expanduser(os.path.expandvars(path)))
    previous_directory, os.environ["PWD"] = here, os.getcwd()
    if not given:
        print(os.getcwd())


@magic("%env %set_env", "%env [NAME [= VALUE]]: returns all variables or one, or sets one")
def environment(line: str) -> Any:
    if not line:
        return dict(os.environ)
    name, *value = re.split(r"\s*=\s*|\s+", expand(line), maxsplit=1)
    if not value:
        if name not in os.environ:
            raise UsageError(f"the environment has no {name}; to set it write `%env {name}=VALUE`")
        return os.environ[name]
    os.environ[name] = value[0]
    print(f"env: {name}={value[0]}")
    return None


@magic("%%writefile %%file", "%%writefile [-a] FILE: writes or appends the rest of the cell")
def write_file(line: str, body: str) -> None:
    given = words(line)
    names = [word for word in given if word not in ("-a", "--append")]
    if len(names) != 1:
        raise UsageError("%%writefile takes one file name, as in `%%writefile [-a] notes.txt`")
    path, append = os.path.expanduser(names[0]), names != given
    verb = "Writing" if not os.path.exists(path) else "Appending to" if append else "Overwriting"
    with open(path, "a" if append else "w", encoding="utf-8") as file:
        file.write(body if body.endswith("\n") or not body else body + "\n")
    forget_listings()
    print(verb, names[0])


def run_notebook(path: str, data: bytes) -> None:
    if path.endswith(".ipy"):
        context.execute(data.decode(), f"<{path}>")
        return
    for number, cell in enumerate(from_json(data)["cells"], 1):
        if cell["cell_type"] == "code":
            context.execute("".join(cell["source"]), f"<{path}, cell {number}>")


def run_program(path: str, data: bytes, argv: list[str], given: dict[str, int],
                package: str | None) -> None:
    module = sys.modules["__main__"] if "i" in given else type(sys)("__main__")
    scope = vars(module)
    saved = sys.argv, sys.modules["__main__"], {
        key: scope[key] for key in ("__name__", "__file__", "__package__") if key in scope}
    name = os.path.basename(path).rpartition(".")[0] if "n" in given else "__main__"
    scope.update(__name__=name, __file__=os.path.abspath(path), __package__=package)
    directory = os.path.dirname(scope["__file__"]) if package is None else ""
    sys.argv, sys.modules["__main__"] = [path, *argv], module
    sys.path.insert(0, directory)
    try:
        exec(compile(data, scope["__file__"], "exec", dont_inherit=True), scope)
    except SystemExit as leaving:
        if leaving.code:
            raise
    finally:
        sys.argv, sys.modules["__main__"] = saved[:2]
        if directory in sys.path:
            sys.path.remove(directory)
        if "i" in given:
            scope.pop("__file__", None)
            scope.update(saved[2])
        else:
            context.namespace.update({key: value for key, value in scope.items()
                                      if not key.startswith("__")})


@magic("%run", "%run [-i] [-n] FILE [ARGUMENT]..., or %run -m MODULE: runs a script or a "
       "notebook and keeps its variables; with -i it sees yours")
def run(line: str) -> None:
    given, line = options(line, "inem")
    path, *argv = words(line) or [""]
    if not path or path.startswith("-"):
        raise UsageError("write `%run [-i] [-n] FILE [ARGUMENT]...` or `%run -m MODULE`")
    package = None
    if "m" in given:
        spec = find_spec(path)
        if spec and spec.submodule_search_locations is not None:
            spec = find_spec(path + ".__main__")
        if not spec or not spec.origin:
            raise UsageError(f"there is no module {path!r} that can be run")
        # A frozen module of the standard library has its file's name elsewhere.
        path, package = getattr(spec.loader_state, "filename", spec.origin), spec.parent
    path = os.path.expanduser(path)
    if not os.path.isfile(path) and os.path.isfile(path + ".py"):
        path += ".py"
    with open(path, "rb") as file:
        data = file.read()
    if path.endswith((".ipynb", ".ipy")):
        run_notebook(path, data)
    else:
        run_program(path, data, argv, given, package)
