"""Packs protocol/runner/ into the C++ file that defines protocol/wire/runner_program.hpp.

Usage: embed_runner.py RUNNER_DIRECTORY OUTPUT.cpp [PROGRAM_DIRECTORY]

PROGRAM_DIRECTORY gets the same programs and packs as plain files, for the runner's tests.
"""
from __future__ import annotations

import ast
import base64
import json
import marshal
import re
import sys
import zlib
from fnmatch import fnmatchcase
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from typing import Iterable

# A `client` command carries 46 KiB of stdin, and frames need their share.
PROGRAM_LIMIT = 40 * 1024
# The `tools` pack has to fit beside a cell in one command. `operations` has `json_forms` too.
TOOL_EXTRAS = ("worker.async_tools", "worker.awaited_calls", "worker.json_forms",
               "worker.tool_shapes", "worker.tool_values")
# Packs follow as frames, over as many commands as they need, so their size is not bound.
PACKS = {
    "cells": ("worker.displays", "worker.open_files", "worker.shutdown", "worker.spawned_children",
              "worker.standard_library", "worker.supervisor_client", "worker.top_level_await",
              "worker.tracebacks"),
    "workspace": ("worker.workspace",),
    "tools": ("supervisor.calls", "worker.stubs", "worker.tool_access", "worker.tools"),
    "jobs": ("supervisor.jobs", "supervisor.journal", "supervisor.orderly_end",
             "supervisor.requests"),
    "script": ("worker.script",),
    "notebook": ("worker.caller", "worker.imported_files", "worker.ipython_shell",
                 "worker.live_displays", "worker.notebook_libraries", "worker.shell"),
    "magics": ("worker.autoreload", "worker.cell_syntax", "worker.commands", "worker.file_magics",
               "worker.inspection", "worker.magic_table", "worker.magics", "worker.output_magics",
               "worker.stale_modules", "worker.timing", *TOOL_EXTRAS),
    "habits": ("supervisor.crash", "worker.class_sources", "worker.event_loop", "worker.habits",
               "worker.history", "worker.installs", "worker.module_state", "worker.withheld"),
    "flow": ("supervisor.flow", "supervisor.flow_link", "supervisor.operation_frames",
             "supervisor.pull", "supervisor.whole_output"),
    "operations": ("common.buffers", "supervisor.backlog", "supervisor.operation", "worker.archive",
                   "worker.channel", "worker.completion", "worker.download", "worker.isolation",
                   "worker.json_forms", "worker.json_writer", "worker.operation", "worker.staging",
                   "worker.summaries", "worker.upload", "worker.values", "worker.variables"),
    "checkpoints": ("worker.checkpoint*", "worker.snapshot*"),
}
# Bytecode is twice the size of source, and every local start would have to read it.
# Any cell that imports needs `imported_files`.
WITHOUT_BYTECODE = {*PACKS["notebook"], *PACKS["magics"], *PACKS["flow"], "supervisor.crash",
                    "worker.event_loop", "worker.module_state"} - {"worker.imported_files"}
# Even on `local` these are sent as frames, so that a start does not have to read them.
LATER_PACKS = ("operations", "checkpoints")
# A `once` command gets no `jobs`, so its program has these too.
ALSO_IN_ONCE = {"supervisor.orderly_end", "supervisor.requests"}
LOADER = "common.loader"
ENTRY = "command.main"
# A program has what its entry imports, less the packs and these modules of other modes.
OTHER_MODES = {
    "spawn": ("command.once",),
    "once": ("command.spawn", "command.attach", "command.dead_kernel", "common.wire_files",
             "supervisor.death_record", "supervisor.journal", "supervisor.secrets",
             "command.checkpoint_removal", "common.checkpoint_places"),
    "attach": ("command.spawn", "command.once"),
}

# One line that any Python 3 can parse. The search path is put in order before the first import,
# since the working directory or PYTHONPATH may hold a zlib.py.
BOOTSTRAP = (
    "import sys,os;"
    "(sys.version_info<(3,8) or sys.implementation.name!='cpython')"
    "and(os.write(1,{unfit!r}),os._exit(0));"
    "p=sys.path[:];"
    "sys.path[:]=sorted(filter(None,p),key=lambda e:not e.startswith("
    "(sys.base_prefix.rstrip('/')+'/lib',sys.base_exec_prefix.rstrip('/')+'/lib')));"
    "{unpack};"
    "m=type(sys)('holdfast.common.loader');"
    "exec({loader},vars(m));"
    "m.start(m,s,p,'command.main'{extras}).main()\n"
)
# The inverse of `base85`. Python's own decoder is slow to import and to run, so this one does all
# groups at once: it reads the text as one number, and masks out one digit of each group at a time.
FROM_THE_LINE = (
    "import zlib;"
    "x=int.from_bytes({text!r}.replace(b'}}',b'\\\\'),'big');"
    "m=int.from_bytes(b'\\0\\0\\0\\0\\1'*{groups},'big');"
    "x=bytearray(sum(((x>>8*k&m*255)-40*m)*85**k for k in range(5)).to_bytes(5*{groups},'big'));"
    "del x[::5];"
    "s=zlib.decompress(x).decode().split('\\0');"
    "s=dict(zip(s[::2],s[1::2]))"
)
# Bytecode is used on the same terms as a .pyc file: by the Python whose magic number it bears.
FROM_STDIN = (
    "import marshal,_frozen_importlib_external as e;"
    "s,c=marshal.loads(sys.stdin.buffer.read({size}));"
    "c=c if e.MAGIC_NUMBER=={magic!r} else {{}}"
)
COMPILE_LOADER = f"compile(s[{LOADER!r}],'<holdfast>/{LOADER}','exec')"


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


def read_module(path: Path) -> str:
    """The source without its types, which would have the far side import `typing`."""
    tree = Stripper().visit(ast.parse(path.read_text("utf-8"), path.name, feature_version=(3, 8)))
    # Fewer blanks compress better. No string spans lines, since `unparse` escapes newlines.
    text = re.sub(r"\n+( *)", lambda gap: "\n" + "\t" * (len(gap[1]) // 4), ast.unparse(tree))
    return re.sub(r"(?m)^(\t*[\w.]+) = ", r"\1=", text)


def imports_of(name: str, text: str) -> set[str]:
    """The runner's modules that this one imports, inside functions too."""
    found = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.level:
            target = name.split(".")[:-node.level] + (node.module or "").replace(".", " ").split()
            found |= {".".join([*target, alias.name][:2]) for alias in node.names}
    return found


def modules_of(packs: Iterable[str], modules: dict[str, str]) -> dict[str, str]:
    return {name: text for pack in packs for pattern in PACKS[pack]
            for name, text in modules.items() if fnmatchcase(name, pattern)}


def core_of(modules: dict[str, str], mode: str) -> dict[str, str]:
    """The modules that the entry needs, directly or through a pack, less the packs' own."""
    names, left_out = [LOADER, ENTRY], set(OTHER_MODES[mode])
    for name in names:
        names += sorted(imports_of(name, modules[name]) - left_out - set(names))
    packed = set(modules_of(PACKS, modules)) - (ALSO_IN_ONCE if mode == "once" else set())
    # Of all orders of the folders, the one with `worker` first deflates best.
    return {name: modules[name] for name in sorted(
        set(names) - packed, key=lambda name: (not name.startswith("worker."), name))}


def unfit_frame() -> bytes:
    reason = json.dumps({"reason": "CPython 3.8 or newer is needed; this Python is older, "
                                   "or another kind such as PyPy"}).encode()
    body = b"failed 0 0 0 %d %b" % (len(reason), base64.b64encode(reason))
    return b"~hf1 %08x %b\n" % (zlib.crc32(body), body)


def deflate(modules: dict[str, str]) -> bytes:
    joined = "\0".join(f"{name}\0{text}" for name, text in modules.items())
    compressor = zlib.compressobj(9, memLevel=9)
    return compressor.compress(joined.encode()) + compressor.flush()


def base85(data: bytes) -> bytes:
    """Five digits from `(` upwards for each four bytes, with `}` in place of the backslash.

    It is 2 kB shorter than base64, and in a `once` command that is most of the room for the cell.
    """
    words = (int.from_bytes(data[at:at + 4].ljust(4), "big") for at in range(0, len(data), 4))
    digits = bytes(40 + word // 85 ** place % 85 for word in words for place in (4, 3, 2, 1, 0))
    return digits.replace(b"\\", b"}")


def portable_program(modules: dict[str, str]) -> bytes:
    """One short line of ASCII, which any transport can carry."""
    text = base85(deflate(modules))
    unpack = FROM_THE_LINE.format(text=text, groups=len(text) // 5)
    line = BOOTSTRAP.format(unfit=unfit_frame(), unpack=unpack, loader=COMPILE_LOADER,
                            extras="")
    if len(line) >= PROGRAM_LIMIT:
        sys.exit(f"a runner program takes {len(line)} bytes, and the limit is {PROGRAM_LIMIT}; "
                 "move a module that only cells need to a pack")
    return line.encode("ascii")


def compiled_program(modules: dict[str, str]) -> bytes:
    """A line, then the modules' sources and this Python's bytecode for them."""
    later = modules_of(LATER_PACKS, modules).keys() - set(TOOL_EXTRAS)
    modules = {name: text for name, text in modules.items() if name not in later}
    compiled = {name: marshal.dumps(compile(text, "<holdfast>/" + name, "exec", dont_inherit=True))
                for name, text in modules.items() if name not in WITHOUT_BYTECODE}
    # Every Python 3 reads format 2, and its bytes are the same in every build.
    data = marshal.dumps((modules, compiled), 2)
    line = BOOTSTRAP.format(
        unfit=unfit_frame(), unpack=FROM_STDIN.format(size=len(data), magic=MAGIC_NUMBER),
        loader=f"marshal.loads(c[{LOADER!r}]) if c else {COMPILE_LOADER}",
        extras=f",c,{[pack for pack in PACKS if pack not in LATER_PACKS]}")
    return line.encode("ascii") + data


def definition(name: str, content: bytes) -> str:
    escaped = [chr(byte) if 32 <= byte < 127 and byte not in b'"?\\' else f"\\{byte:03o}"
               for byte in content]
    literals = "\n".join(f'    "{"".join(escaped[at:at + 96])}"'
                         for at in range(0, len(content), 96))
    return f"std::string_view {name}() {{\n  return {{\n{literals},\n    {len(content)}}};\n}}\n"


def main(runner: str, output: str, program_directory: str | None = None) -> None:
    modules = {f"{path.parent.name}.{path.stem}": read_module(path)
               for path in sorted(Path(runner).glob("*/[a-z]*.py"))}
    parts = {mode + "_program": portable_program(core_of(modules, mode)) for mode in OTHER_MODES}
    parts["compiled_program"] = compiled_program(modules)
    for pack in PACKS:
        parts[pack + "_pack"] = pack.encode() + b"\n" + deflate(modules_of([pack], modules))
    Path(output).write_text(
        "// Generated by tools/cmake/embed_runner.py from protocol/runner/.\n"
        '#include "protocol/wire/runner_program.hpp"\n\n'
        '#pragma GCC diagnostic ignored "-Woverlength-strings"\n\nnamespace holdfast::runner {\n\n'
        + "\n".join(definition(name, content) for name, content in parts.items())
        + "\n} // namespace holdfast::runner\n")
    if program_directory:
        Path(program_directory).mkdir(exist_ok=True)
        for name, content in parts.items():
            Path(program_directory, name).write_bytes(content)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
