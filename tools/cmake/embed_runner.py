"""Packs protocol/runner/ into the C++ file that defines protocol/wire/runner_program.hpp.

Usage: embed_runner.py RUNNER_DIRECTORY OUTPUT.cpp [PROGRAM_DIRECTORY]

PROGRAM_DIRECTORY gets the same programs as plain files, for the runner's tests.
"""
from __future__ import annotations

import ast
import base64
import builtins
import itertools
import json
import keyword
import marshal
import re
import string
import sys
import zlib
from collections import Counter
from importlib.util import MAGIC_NUMBER
from pathlib import Path

# A `client` command carries 46 KiB of stdin, and frames need their share.
PROGRAM_LIMIT = 36 * 1024
SMALL_MODULES = ("loader", "command", "codec", "channel", "attach", "remains", "machine",
                 "disposal", "processes")
# Names that the bootstrap uses, or that a cell can see.
PUBLIC_NAMES = ("start", "main", "join", "ToolError", "display", "objects", "fn")

# One line that any Python 3 can parse. The search path is put in order before the first import,
# since the working directory or PYTHONPATH may hold a zlib.py.
BOOTSTRAP = (
    "import sys,os;"
    "sys.version_info<(3,8) and (os.write(1,{too_old!r}),os._exit(0));"
    "p=sys.path[:];"
    "sys.path[:]=sorted(filter(None,p),key=lambda e:not e.startswith("
    "(sys.base_prefix.rstrip('/')+'/lib',sys.base_exec_prefix.rstrip('/')+'/lib')));"
    "{unpack};"
    "m=type(sys)('holdfast.loader');"
    "exec({loader},vars(m));"
    "m.start(m,s,p,'command'{compiled}).main()\n"
)
FROM_THE_LINE = (
    "import zlib,binascii;"
    "s=zlib.decompress(binascii.a2b_base64({packed!r})).decode().split('\\0');"
    "s=dict(zip(s[::2],s[1::2]))"
)
# Bytecode is used on the same terms as a .pyc file: by the Python whose magic number it bears.
FROM_STDIN = (
    "import marshal,_frozen_importlib_external as e;"
    "s,c=marshal.loads(sys.stdin.buffer.read({size}));"
    "c=c if e.MAGIC_NUMBER=={magic!r} else {{}}"
)
COMPILE_LOADER = "compile(s['loader'],'<holdfast>/loader','exec')"


class Stripper(ast.NodeTransformer):
    """Removes what is there only for readers and for the type checker."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if getattr(node, "body", None) == [] and not isinstance(node, ast.Module):
            setattr(node, "body", [ast.Pass()])
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> None:
        return None

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module in ("__future__", "typing") else node

    def visit_If(self, node: ast.If) -> ast.AST | None:
        for_types = isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING"
        return None if for_types else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and ast.copy_location(ast.Assign([node.target], node.value), node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    visit_AsyncFunctionDef = visit_FunctionDef


def fixed_names(node: ast.AST) -> list[str]:
    """Names that may be looked up by their spelling, from here or from outside the runner."""
    if isinstance(node, ast.Attribute):
        return [node.attr]
    if isinstance(node, ast.keyword):
        return [node.arg or ""]
    if isinstance(node, ast.Constant):
        return [str(node.value)]
    if isinstance(node, ast.arguments):
        return [each.arg for each in node.kwonlyargs]
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        own = isinstance(node, ast.ImportFrom) and node.level and node.module
        return [name or "" for each in node.names for name in (each.name, each.asname) if not own]
    if isinstance(node, ast.ClassDef):
        members = [target for each in node.body for target in getattr(each, "targets", [each])]
        return [getattr(each, "id", "") + getattr(each, "name", "") for each in members]
    return []


def shorten_names(trees: list[ast.Module]) -> None:
    """Gives every other name a short one, the same in all modules. This saves a tenth."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    fixed = {name for node in nodes for name in fixed_names(node)}
    fixed.update(dir(builtins), keyword.kwlist, keyword.softkwlist, PUBLIC_NAMES)
    places = [(node, field) for node in nodes for field in ("id", "arg", "name")
              if isinstance(getattr(node, field, None), str)]
    uses = Counter(getattr(node, field) for node, field in places)
    spellings = ("".join(letters) for size in (1, 2)
                 for letters in itertools.product(string.ascii_letters, repeat=size))
    free = (name for name in spellings if name not in fixed)
    short = {name: next(free) for name, _ in uses.most_common()
             if name not in fixed and not name.startswith("__")}
    for node, field in places:
        setattr(node, field, short.get(getattr(node, field), getattr(node, field)))
    for node in nodes:
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            node.names = [short.get(name, name) for name in node.names]


def join_lines(text: str) -> str:
    """Puts each run of simple statements on one line: its header's, if it is the whole block."""
    simple = r"[^\t@\n](?:.*[^:\n])?"
    text = re.sub(rf"(?m)^(\t*){simple}$(?:\n\1{simple}$)+",
                  lambda run: run[0].replace("\n" + run[1], ";"), text)
    return re.sub(rf"(?m)^(\t*)(\w.*:)\n\1\t({simple})$(?!\n\1\t)", r"\1\2\3", text)


def compact(tree: ast.Module) -> str:
    """The source without the spaces and line breaks that Python can do without."""
    text = ast.unparse(tree)
    # With docstrings gone no string spans lines, so all leading space is indentation.
    text = re.sub(r"(?m)^(?:    )+", lambda indent: "\t" * (len(indent[0]) // 4), text)
    text = re.sub(r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")| (?=[^\w.])|(?<=[^\w]) """,
                  lambda match: match[1] or "", text)
    text = join_lines(re.sub(r"\n+", "\n", text))
    if ast.dump(ast.parse(text, feature_version=(3, 8))) != ast.dump(ast.parse(ast.unparse(tree))):
        sys.exit("removing spaces changed the meaning of:\n" + text)
    return text


def read_modules(runner: Path) -> dict[str, str]:
    trees = {path.stem: Stripper().visit(ast.parse(path.read_text("utf-8"), path.name))
             for path in sorted(runner.glob("[a-z]*.py"))}
    shorten_names(list(trees.values()))
    return {name: compact(tree) for name, tree in trees.items()}


def too_old_frame() -> bytes:
    reason = json.dumps({"reason": "Python 3.8 or newer is needed; this one is older"}).encode()
    body = b"failed 0 0 0 %d %b" % (len(reason), base64.b64encode(reason))
    return b"~hf1 %08x %b\n" % (zlib.crc32(body), body)


def portable_program(modules: dict[str, str]) -> bytes:
    """One short line of ASCII, which any transport can carry."""
    joined = "\0".join(f"{name}\0{text}" for name, text in modules.items())
    unpack = FROM_THE_LINE.format(packed=base64.b64encode(zlib.compress(joined.encode(), 9)))
    line = BOOTSTRAP.format(too_old=too_old_frame(), unpack=unpack, loader=COMPILE_LOADER,
                            compiled="")
    if len(line) >= PROGRAM_LIMIT:
        sys.exit(f"the runner program takes {len(line)} bytes; the limit is {PROGRAM_LIMIT}")
    return line.encode("ascii")


def compiled_program(modules: dict[str, str]) -> bytes:
    """A line, then the sources and this Python's bytecode for them."""
    compiled = {name: marshal.dumps(compile(text, "<holdfast>/" + name, "exec", dont_inherit=True))
                for name, text in modules.items()}
    # Every Python 3 reads format 2, and its bytes are the same in every build.
    data = marshal.dumps((modules, compiled), 2)
    line = BOOTSTRAP.format(
        too_old=too_old_frame(), unpack=FROM_STDIN.format(size=len(data), magic=MAGIC_NUMBER),
        loader="marshal.loads(c['loader']) if c else " + COMPILE_LOADER, compiled=",c")
    return line.encode("ascii") + data


def definition(name: str, program: bytes) -> str:
    escaped = [chr(byte) if 32 <= byte < 127 and byte not in b'"?\\' else f"\\{byte:03o}"
               for byte in program]
    literals = "\n".join(f'    "{"".join(escaped[at:at + 96])}"'
                         for at in range(0, len(program), 96))
    return (f"std::string_view {name}_runner_program() {{\n"
            f"  return {{\n{literals},\n    {len(program)}}};\n}}\n")


def main(runner: str, output: str, program_directory: str | None = None) -> None:
    modules = read_modules(Path(runner))
    programs = {"full": portable_program(modules),
                "small": portable_program({name: modules[name] for name in SMALL_MODULES}),
                "compiled": compiled_program(modules)}
    Path(output).write_text(
        "// Generated by tools/cmake/embed_runner.py from protocol/runner/.\n"
        '#include "protocol/wire/runner_program.hpp"\n\n'
        '#pragma GCC diagnostic ignored "-Woverlength-strings"\n\nnamespace holdfast {\n\n'
        + "\n".join(definition(name, program) for name, program in programs.items())
        + "\n} // namespace holdfast\n")
    if program_directory:
        for name, program in programs.items():
            Path(program_directory, f"{name}_runner_program.txt").write_bytes(program)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
