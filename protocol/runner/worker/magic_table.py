"""The table of the built-in magics, and what they share: options, variables and running code."""
from __future__ import annotations

import sys
from io import StringIO
from typing import Any, Callable

from . import context, sources
from .caller import calling_frame
from .cell_syntax import translate, with_newlines, written
from .standard_library import StandardLibrary

with StandardLibrary():
    import re
    import shlex

# By name, with its `%` or `%%`: the function, and how to call it.
MAGICS: dict[str, tuple[Callable[..., Any], str]] = {}
FIELD = re.compile(r"\$\{[^}]*\}|\$\$(?=[\w{(])|\$([^\W\d]\w*(?:\.\w+)*)|\{\{(.*?)\}\}"
                   r"|\{((?:[^{}]|\{[^{}]*\})+)\}")
# JSON, the shell's own `{1,2}`, and awk's statements that Python would run too.
NO_EXPRESSION = re.compile(r"""\s*("[^"]*"|'[^']*')\s*:.*|\d*(,\d*)+|\s*(print|exit)\s*\(.*""")
# As in `mkdir {train,test}`. Outside quotes, a tuple would be a syntax error to the shell.
ALTERNATIVES = re.compile(r"[\w./-]*(,[\w./-]*)+")
# The variables that a command's own loop or `read` sets.
SHELL_NAMES = re.compile(r"(?:^|[;&|(]|\b(?:do|then|while)\s)\s*(?:for +(\w+) +in\s"
                         r"|(?:IFS=\S* +)?read +(?:-\w+ +)*([\w ]+))")


class UsageError(Exception):
    __module__ = "builtins"


def magic(names: str, usage: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A line magic gets its line, and a cell magic its body too."""
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        MAGICS.update(dict.fromkeys(names.split(), (function, usage)))
        return function
    return register


def variables() -> dict[str, Any]:
    """What the line that called the magic can see."""
    frame = calling_frame()
    scope: dict[str, Any] = frame.f_globals
    return scope if frame.f_locals is scope else {**scope, **frame.f_locals}


def format_field(field: str, scope: dict[str, Any]) -> str:
    try:
        return str(eval(field.strip(), scope))
    except SyntaxError:
        return str(eval("f'''{" + field + "}'''", scope))


def expand(line: str) -> str:
    """Fills in `{expression}` and `$name`. What Python can't evaluate is left for the shell."""
    scope = variables()

    def fill(found: Any) -> str:
        name, braced, field = found.groups()
        before = line[:found.start()]
        quote = open_quote(before)
        if field and not quote and ALTERNATIVES.fullmatch(field):
            return str(found[0])
        try:
            if name and quote != "'" and name.partition(".")[0] not in set_by_shell(before):
                first, *rest = name.split(".")
                value = scope[first]
                while rest and hasattr(value, rest[0]) and not callable(getattr(value, rest[0])):
                    value = getattr(value, rest.pop(0))
                return ".".join([str(value), *rest])
            # In `awk '{print}'` the builtin is not meant.
            if field and not NO_EXPRESSION.fullmatch(field) and (
                    field in scope or not field.isidentifier()):
                return format_field(field, scope)
        except Exception:
            pass
        if braced is not None:
            return f"{{{braced}}}"
        return "$" if found[0] == "$$" else str(found[0])

    return FIELD.sub(fill, line)


def open_quote(start: str) -> str:
    """The quote that a shell would be inside after reading `start`, if any."""
    rest = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(['"]).*|.""", r"\1", start, flags=re.S)
    return rest[:1]


def set_by_shell(start: str) -> list[str]:
    return " ".join(map("".join, SHELL_NAMES.findall(start))).split()


def words(line: str) -> list[str]:
    """The arguments of a line, expanded and without a comment."""
    text = StringIO(expand(line))
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    found = []
    try:
        # The lexer's own comments would begin in the middle of a word too.
        while not text.getvalue()[text.tell():].lstrip().startswith("#") and (
                word := lexer.get_token()) is not None:
            found.append(word)
    except ValueError as error:
        raise UsageError(f"can't read the arguments {line!r}: {error}") from None
    return found


def options(line: str, flags: str, numbers: str = "") -> tuple[dict[str, int], str]:
    """Takes options such as `-qo` and `-n 3` off the front, and leaves the rest as written."""
    pattern = rf"\s*-(?=\w)([{flags}]*)(?:([{numbers or ' '}])\s*(\d+))?(?=\s|$)"
    found: dict[str, int] = {}
    while option := re.match(pattern, line):
        found.update(dict.fromkeys(option[1], 1))
        if option[2]:
            found[option[2]] = int(option[3])
        line = line[option.end():]
    return found, line.strip()


def run_code(code: str, label: str) -> object:
    """Runs a magic's code where the magic stands. Returns the value of its final expression."""
    frame = calling_frame()
    file = frame.f_code.co_filename
    if (scope := variables()) is not context.namespace:
        try:
            compiled = compile(code, f"<{label}>", "eval")
        except SyntaxError:
            compiled = compile(translate(code), f"<{label}>", "exec")
        return eval(compiled, scope)
    cell = with_newlines(sources.recent.get(file, ""))
    if code and cell.endswith("\n" + code):
        # The body of a cell magic keeps its place in the cell.
        return context.execute(written(cell, "\n" * cell[:-len(code)].count("\n") + code), file)
    return context.execute(code, f"<{label} at {file.strip('<>')}:{frame.f_lineno}>")


def forget_listings() -> None:
    """Has imports see new files. `importlib.invalidate_caches` imports much itself from 3.13 on."""
    for path, finder in list(sys.path_importer_cache.items()):
        if finder is None:
            sys.path_importer_cache.pop(path, None)
        elif forget := getattr(finder, "invalidate_caches", None):
            forget()


def say(text: str) -> None:
    sys.stderr.write(text + "\n")
