"""Finds a magic by its name: among the built-in ones, and then in IPython."""
from __future__ import annotations

from typing import Any

from . import ipython_shell
from .magic_table import MAGICS, UsageError, expand, words
from .standard_library import StandardLibrary

with StandardLibrary():
    import re

EXTENSION_MAGICS = ("%load_ext", "%reload_ext", "%unload_ext")


def load_until(name: str) -> None:
    """A module adds its magics when it is loaded, which takes some milliseconds for each."""
    if name not in MAGICS:
        from . import output_magics  # noqa: F401
    if name not in MAGICS:
        from . import file_magics, timing  # noqa: F401
    if name not in MAGICS:
        from . import commands  # noqa: F401
    if name not in MAGICS:
        from . import autoreload, inspection  # noqa: F401


def unknown(name: str, has_ipython: bool) -> UsageError:
    bare = name.lstrip("%")
    if name.startswith("%%") and "%" + bare in MAGICS:
        return UsageError(f"{name} is not a cell magic; write %{bare}")
    if "%%" + bare in MAGICS:
        return UsageError(f"write %%{bare} as the first line of a cell, above what it applies to")
    with StandardLibrary():
        from difflib import get_close_matches
    close = get_close_matches(name, list(MAGICS), 1, 0.8)
    return UsageError(
        f"there is no magic {name}. " + (f"Did you mean {close[0]}? " if close else "")
        + "Write plain Python, or `!command` for a program; %lsmagic lists the built-in magics. "
        + ("An extension's magics need `%load_ext NAME` first." if has_ipython
           else "IPython's others work after `%pip install ipython`."))


def is_for_ipython(name: str, line: str) -> bool:
    """Whether IPython can do more with this use of a built-in magic."""
    if name == "%config":
        # It may set up an extension. Figures are PNG whatever it says.
        return bool(ipython_shell.shell) and not re.match("InlineBackend|.*Completer", line)
    if name in ("%pinfo", "%pinfo2") and line.startswith("%") and line not in MAGICS:
        return bool(ipython_shell.load())
    if name == "%run" and re.match(r"(-[ine]+\s+)*-[ine]*[tpN]", line):
        return bool(ipython_shell.load())
    return ipython_shell.is_redefined(name)


def call(name: str, line: str, *body: str) -> Any:
    """`name` has its `%` or `%%`."""
    load_until(name)
    if name in MAGICS and not is_for_ipython(name, line):
        return MAGICS[name][0](line, *body)
    if name in EXTENSION_MAGICS and words(line) in (["autoreload"],
                                                    ["IPython.extensions.autoreload"]):
        return None
    shell = ipython_shell.load()
    if not shell and name in EXTENSION_MAGICS:
        raise UsageError(f"the extension {line} needs IPython; run `%pip install ipython` first")
    if shell and name == "%store":
        shell.extension_manager.load_extension("storemagic")
    if not shell or not shell.find_magic(name.lstrip("%"), "cell" if body else "line"):
        raise unknown(name, bool(shell))
    # IPython would look for the caller's variables in one of our frames.
    shell.var_expand = lambda text, *_, **__: expand(text)
    return shell.run_own_magic(name.lstrip("%"), line, *body)
