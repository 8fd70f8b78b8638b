"""`name?`, and the magics that list or remove variables."""
from __future__ import annotations

import builtins
from typing import Any, Callable

from ..common import loader
from . import context, sources
from .magic_table import MAGICS, UsageError, magic, options, variables, words
from .standard_library import StandardLibrary

with StandardLibrary():
    import inspect
    import re
    from fnmatch import fnmatchcase

VALUE_CHARACTERS = 200


def attempt(function: Callable[[Any], object], subject: object) -> str:
    try:
        result = function(subject)
        return "" if result is None else str(result)
    except Exception:
        return ""


def brief(value: object) -> str:
    """A long text is not cut but left out: the host can't mask a secret that is cut in two."""
    text = attempt(repr, value)
    if len(text) <= VALUE_CHARACTERS and "\n" not in text:
        return text
    return attempt(lambda each: f"shape {each.shape}", value) or attempt(
        lambda each: f"length {len(each)}", value)


def describe(name: str, with_source: bool) -> None:
    scope = variables()
    if name.startswith("%") and name in MAGICS:
        return print(MAGICS[name][1])
    try:
        if "*" in name:
            owner, dot, pattern = name.rpartition(".")
            names = dir(eval(owner, scope)) if owner else {*scope, *vars(builtins)}
            return print("\n".join(owner + dot + each for each in sorted(names)
                                   if fnmatchcase(each, pattern)
                                   and (each[0] != "_" or pattern[0] == "_")))
        value = eval(name, scope)
    except (NameError, AttributeError, LookupError, SyntaxError):
        return print(MAGICS["%" + name][1] if "%" + name in MAGICS
                     else f"Object `{name}` not found.")
    # Older versions of `inspect` import `ast` only here.
    with StandardLibrary():
        signature = attempt(inspect.signature, value)
    source = attempt(inspect.getsource, value) if with_source else ""
    plain = not (callable(value) or inspect.ismodule(value))
    facts = {"Signature": signature and name + signature, "Type": type(value).__name__,
             "Value": plain and brief(value), "Length": plain and attempt(len, value),
             "File": attempt(inspect.getfile, value), "Source": source,
             "Docstring": not source and attempt(inspect.getdoc, value)}
    for label, text in facts.items():
        if text:
            print(f"{label}:", str(text).rstrip(), sep="\n" if "\n" in str(text) else " ")


magic("%pinfo %pdoc %pdef %psearch", "NAME?: describes it; a * in NAME lists what matches")(
    lambda line: describe(line, False))
magic("%pinfo2 %psource", "NAME??: describes it, with its source")(
    lambda line: describe(line, True))


@magic("%who_ls", "%who_ls [TYPE]...: returns the names of the variables")
def names_of(line: str) -> list[str]:
    types = words(line)
    return sorted(name for name, value in context.namespace.items() if not name.startswith("_")
                  and (not types or type(value).__name__ in types))


@magic("%who", "%who [TYPE]...: prints the names of the variables")
def who(line: str) -> None:
    print("  ".join(names_of(line)) or "No variables.")


@magic("%whos", "%whos [TYPE]...: prints the variables with their types and values")
def whos(line: str) -> None:
    values = {name: context.namespace[name] for name in names_of(line)}
    if not values:
        return print("No variables.")
    rows = [("Variable", "Type", "Data/Info")] + [
        (name, type(value).__name__, brief(value)) for name, value in values.items()]
    widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
    for name, kind, text in rows:
        print(f"{name:{widths[0]}}  {kind:{widths[1]}}  {text}".rstrip())


@magic("%reset", "%reset -f: removes all variables; modules stay imported")
def reset(line: str) -> None:
    given, rest = options(line, "fs")
    if not rest:
        remove_matching("-f " * ("f" in given) + "^(?!__.+__$)")
    elif not set(words(rest)) <= {"in", "out", "dhist"}:
        raise UsageError("%reset takes only -f; to remove some variables use `del`")
    # `_` and `Out` would keep a large value alive.
    if (not rest or "out" in words(rest)) and "worker.history" in loader.sources:
        from .history import forget_values
        forget_values()


@magic("%reset_selective", "%reset_selective -f PATTERN: removes the variables that match")
def remove_matching(line: str) -> None:
    given, pattern = options(line, "f")
    if not given or not pattern:
        raise UsageError("nobody can be asked to confirm, so write `%reset -f` or "
                         "`%reset_selective -f PATTERN`")
    for name in list(filter(re.compile(pattern).search, context.namespace)):
        del context.namespace[name]


@magic("%history %hist", "%history: prints the code of the latest cells")
def history(_: str) -> None:
    for name, code in list(sources.recent.items())[:-1]:
        if re.fullmatch(r"<cell \d+>", name):
            print(f"# {name[1:-1]}\n{code.rstrip()}")


@magic("%lsmagic", "%lsmagic: lists the built-in magics")
def list_magics(_: str) -> None:
    print(" ".join(sorted({*MAGICS, "%load_ext"} - {"%!"})))
