"""Turns a notebook's syntax into Python, line for line. Only code that does not parse gets here."""
from __future__ import annotations

from typing import Any

from . import context, sources
from .standard_library import StandardLibrary

with StandardLibrary():
    import ast
    import re

# The builtin that translated lines call. A cell may have rebound `get_ipython`.
SHELL = "__holdfast_shell__"
# What decides where a statement ends, and an `=` that a command follows.
TOKEN = re.compile(
    r"#[^\n]*|'''(?:\\.|.)*?(?:'''|\Z)|" r'"""(?:\\.|.)*?(?:"""|\Z)|'
    r"'(?:\\.|[^'\n])*'?|" r'"(?:\\.|[^"\n])*"?|'
    r"\\\n|[][(){}\n]|(?<![-+*/%&|^@<>=!:])=[ \t]*(?=!(?!=)|%[^\W\d])", re.S)
COMMAND = re.compile(r"(?:[^\n]*\\\n)*[^\n]*")
SUBJECT = r"(%{0,2}[\w*](?:[\w.*]|\[[^]\n]*\])*)"
HELP = re.compile(rf"(\?\??)[ \t]*{SUBJECT}\?*[ \t]*$|{SUBJECT}[ \t]*(\?\??)[ \t]*$", re.M)
CELL_MAGIC = re.compile(r"((?:[ \t]*(?:#[^\n]*)?\n)*)[ \t]*%%(\w+|!)(?![\w?])([^\n]*)\n?")
# These need no `%` in a cell of one line. actors/session/notebook_syntax.cpp has the same list.
BARE_MAGIC = re.compile(
    r"(\s*)((pip|conda|uv|cd|ls|cat|cp|mv|rm|mkdir|rmdir|env|run|time|timeit|prun|pycat|pinfo|whos"
    r"|load|load_ext|matplotlib) +[^\s=(,][^\n]*\s*)")
# Python's prompts, and IPython's. The first line of code in a pasted cell shows which it has.
PROMPTS = (re.compile(r"^[ \t]*(>>>|\.\.\.)( |$)", re.M),
           re.compile(r"^[ \t]*(In \[\d+\]|\.{3,}):( |$)", re.M))


class Written(str):
    """A cell's text as tracebacks show it, with the code that runs in its place."""

    python = ""


def written(text: str, python: str) -> Written:
    result = Written(text)
    result.python = python
    return result


def with_newlines(code: str) -> str:
    return code.replace("\r\n", "\n").replace("\r", "\n")


def without_prompts(code: str) -> str:
    start = re.search(r"(?m)^[ \t]*[^\s#]|\Z", code)
    assert start
    for prompt in PROMPTS:
        if (first := prompt.match(code, start.start())) and first[1][0] != ".":
            return prompt.sub("", code)
    return code


def call_for(command: str) -> str:
    if found := HELP.match(command):
        magic = "pinfo" if len(found[1] or found[4]) == 1 else "pinfo2"
        return f"{SHELL}.run_line_magic({magic!r}, {found[2] or found[3]!r})"
    if command.startswith("!!"):
        return f"{SHELL}.getoutput({command[2:]!r})"
    if command.startswith("!"):
        return f"{SHELL}.system({command[1:]!r})"
    name, line = (*command[1:].split(None, 1), "", "")[:2]
    return f"{SHELL}.run_line_magic({name!r}, {line.strip()!r})"


def python_until(code: str, at: int) -> tuple[int, bool]:
    """Where the statement at `at` ends, or where the command that it assigns begins (True)."""
    depth = 0
    for token in TOKEN.finditer(code, at):
        mark = token[0][0]
        depth += (mark in "([{") - (mark in ")]}")
        if depth <= 0 and mark in "\n=":
            return token.end(), mark == "="
    return len(code), False


def translate(code: str, name: str = "<magic>") -> str:
    code = with_newlines(code)
    if found := CELL_MAGIC.match(code):
        call = f"run_cell_magic({found[2]!r}, {found[3].strip()!r}, {code[found.end():]!r})"
        return "\n" * found[1].count("\n") + f"{SHELL}.{call}"
    code = without_prompts(code)
    if code.strip() == "?":
        code = code.replace("?", "%lsmagic")
    if (found := BARE_MAGIC.fullmatch(code)) and found[3] not in context.namespace:
        code = f"{found[1]}%{found[2]}"
    # A cell may be indented as a whole.
    first = re.search(r"(?m)^([ \t]*)[^\s#]", code)
    margin = first[1] if first else ""
    parts, at = [], 0
    while at < len(code):
        start = at = at + len(margin) * code.startswith(margin, at)
        while code[start:start + 1] in (" ", "\t"):
            start += 1
        assigned = False
        if not (code.startswith(("!", "%"), start) or HELP.match(code, start)):
            start, assigned = python_until(code, start)
            if not assigned:
                parts.append(code[at:start])
                at = start
                continue
        found = COMMAND.match(code, start)
        assert found
        command = found[0].replace("\\\n", " ")
        if not HELP.match(command) and (late := CELL_MAGIC.match(command)):
            # The lines below it may be no Python, and would give an error that hides the cause.
            raise SyntaxError(f"%%{late[2]} must be the first line of a cell, so begin a new one",
                              (name, code.count("\n", 0, start) + 1, None, command))
        if assigned and command.startswith("!") and not command.startswith("!!"):
            command = "!" + command
        parts += code[at:start], call_for(command), "\n" * (found[0].count("\n") + 1)
        at = found.end() + 1
    return "".join(parts)


def place_as_written(tree: Any, python: list[str], lines: list[str]) -> None:
    """Tracebacks underline by column, so a node on a changed line is made to span that line."""
    changed = {number: line.encode("utf-8", "replace") for number, (line, translated)
               in enumerate(zip(lines, python), 1) if line != translated}
    for node in ast.walk(tree):
        if line := changed.get(getattr(node, "lineno", 0)):
            node.col_offset = len(line) - len(line.lstrip())
        if line := changed.get(getattr(node, "end_lineno", 0)):
            setattr(node, "end_col_offset", len(line))


def parse(code: str, name: str, flags: int) -> Any:
    """The tree of the cell's translation. Raises the SyntaxError that is left, if one is."""
    python = translate(getattr(code, "python", code), name)
    lines = with_newlines(code).split("\n")
    try:
        tree = compile(python, name, "exec", flags, True)
    except SyntaxError as error:
        if SHELL in (error.text or "") and 0 < (error.lineno or 0) <= len(lines):
            error.text, error.offset = lines[(error.lineno or 0) - 1], None
        raise
    place_as_written(tree, python.split("\n"), lines)
    sources.recent[name] = written(code, python)
    return tree
