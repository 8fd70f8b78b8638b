"""What `get_ipython()` returns until IPython is imported, and what translated lines call."""
from __future__ import annotations

import builtins
import sys
from typing import Any

from ..common import loader
from . import context, displays, ipython_shell
from .caller import calling_frame

nested_cells = iter(range(1, sys.maxsize))


def call_magic(name: str, *texts: str) -> Any:
    if "worker.magics" not in loader.sources:
        raise RuntimeError("magics were not sent with this cell, whose code showed no need of "
                           "them; mention get_ipython in the cell, if only in a comment")
    from .magics import call
    return call(name, *texts)


class MagicCalls:
    """The methods that an exported notebook calls. IPython's shell gets them too."""

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        return call_magic("%" + magic_name, line)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        return call_magic("%%" + magic_name, line, cell)

    def magic(self, line: str) -> Any:
        name, _, rest = line.lstrip("%").partition(" ")
        return call_magic("%" + name, rest.strip())

    def system(self, cmd: str) -> None:
        call_magic("%!", cmd)

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
        lines = call_magic("%sx", cmd)
        return lines if split else lines.n

    def run_cell(self, raw_cell: str, *_: object, **__: object) -> Any:
        """An error is raised, so that it becomes the outcome of the cell that called."""
        value = context.execute(raw_cell, f"<run_cell {next(nested_cells)}>")
        self.show_value(value)
        return ipython_shell.Record(result=value, success=True, error_before_exec=None,
                                    error_in_exec=None, raise_error=lambda: None)

    def show_value(self, value: object) -> None:
        if value is not None:
            displays.show(value)

    def set_next_input(self, text: str, replace: bool = False) -> None:
        """`%load` and `%recall` would put this in an editor."""
        print(text)


class Shell(MagicCalls):
    user_ns = user_global_ns = context.namespace
    # Code looks in here for the name of Jupyter's kernel.
    config: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        if name == "kernel" or name.startswith("_") or not (real := ipython_shell.load()):
            raise AttributeError(f"get_ipython() has no {name!r} here; most of its attributes "
                                 "need IPython, which `%pip install ipython` brings")
        return getattr(real, name)


shell = vars(builtins)["__holdfast_shell__"] = Shell()


def adapt(module: Any) -> None:
    """`module` is one of those that `features.install` watches for."""
    if module.__name__.startswith("IPython."):
        ipython_shell.adapt(module.InteractiveShell, MagicCalls)
    else:
        from .notebook_libraries import ADAPTERS
        ADAPTERS[module.__name__.partition(".")[0]](module)


def get_ipython() -> Any:
    frame = calling_frame()
    installed = "-packages/" in frame.f_code.co_filename
    # sympy asks only in `init_printing`, which is worth the import.
    if "IPython" in sys.modules or installed and frame.f_code.co_name == "init_printing":
        if real := ipython_shell.load():
            return real
    if installed:
        # A library that gets an answer goes on to use the rest of IPython.
        raise NameError("name 'get_ipython' is not defined")
    return shell
