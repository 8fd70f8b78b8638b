"""The module that cells, and the Python programs they start, import tools from."""
from __future__ import annotations

import os
import sys
from _thread import allocate_lock
from typing import TYPE_CHECKING, Any

from ..common import loader
from ..common.codec import DOCUMENT_BYTES, from_json, to_json
from ..common.files import publish
from ..common.messages import ADDRESS_VARIABLE
from . import context, tool_access
from .stubs import identifiers, make_stub
from .supervisor_client import ask

if TYPE_CHECKING:
    from ..common.codec import Json

# What a subprocess imports: the runner's own modules, so that there is one generator of stubs.
SHIM = """import sys
sources = %a
loader = type(sys)("holdfast.common.loader")
exec(sources["common.loader"], vars(loader))
loader.start(loader, sources, sys.path, "worker.tools").join(__name__, %a)
"""
SHIM_MODULES = ("common.loader common.codec common.connection common.descriptors common.files "
                "common.job common.machine common.messages common.sockets worker.async_tools "
                "worker.awaited_calls worker.context worker.import_hooks worker.json_forms "
                "worker.sources worker.standard_library worker.stubs worker.supervisor_client "
                "worker.tool_access worker.tool_values worker.tools").split()
# Its pack is left out only where a cell has to fit in one command.
EXTRAS = "worker.tool_values"

module: Any = type(sys)("holdfast_tools", "The tools that the running cell may call.")
offered: list[Json] | None = None
installed: list[str] = []
shim_name = ""
first_import = allocate_lock()


class ToolError(Exception):
    """A tool call was refused, or the tool failed."""


def encode(arguments: Json) -> bytes:
    try:
        return to_json(arguments, "strict")
    except (TypeError, ValueError):
        if EXTRAS not in loader.sources:
            raise
    from .tool_values import plain
    return to_json({name: plain(value, name) for name, value in arguments.items()}, "strict")


def call(tool: str, arguments: Json) -> Any:
    try:
        data = encode(arguments)
    except (TypeError, ValueError, RecursionError) as error:
        raise ToolError(f"the arguments of {tool!r} can't be sent as JSON: {error}") from None
    if len(data) > DOCUMENT_BYTES:
        raise ToolError(f"the arguments of {tool!r} are larger than 16 MiB")
    cell = tool_access.current()
    if EXTRAS in loader.sources and hasattr(sys.modules.get("asyncio"), "gather"):
        if "worker.awaited_calls" not in loader.modules:
            # Its imports swap `sys.path`, which two threads must not do at once.
            with first_import:
                loader.load("worker.awaited_calls")
        from . import async_tools, awaited_calls
        if awaited_calls.is_awaited(tool):
            return async_tools.in_thread(lambda: send(cell, tool, data))
    return send(cell, tool, data)


def send(cell: int, tool: str, data: bytes) -> Any:
    try:
        reply = ask("call", cell, tool, data)[0]
    except (ConnectionError, FileNotFoundError, EOFError) as error:
        raise ToolError(f"the kernel's supervisor can't be reached: {error}") from None
    if reply[:1] != b"+":
        raise ToolError(reply[1:].decode("utf-8", "replace"))
    try:
        if b'"$holdfast_bytes"' not in reply:
            return from_json(reply[1:])
        from .tool_values import with_bytes
        return with_bytes(from_json(reply[1:]))
    except (ValueError, ImportError) as error:
        raise ToolError(f"the reply of {tool!r} can't be read: {error}") from None


def unlisted(name: str) -> Any:
    """Any other name imports too, and calling it raises a ToolError that names the real ones."""
    if name.startswith("_"):
        raise AttributeError(name)

    def late(*positional: object, **named: object) -> Any:
        # A later cell may be offered the tool.
        return vars(module)[name](*positional, **named) if name in installed else call(name, named)

    setattr(late, "_tool", name)
    return late


def install(tools: list[Json]) -> None:
    global offered
    offered = tools
    space = vars(module)
    while installed:
        space.pop(installed.pop(), None)
    own = ["ToolError", "__all__", "__getattr__", "__name__", "__doc__", "__spec__"]
    names = identifiers([tool["name"] for tool in tools])
    listed = ["ToolError"]
    for tool in tools:
        python = names[tool["name"]]
        python += "_" * (python in own)
        stub = make_stub(tool, python, call)
        stub.__module__ = module.__name__
        listed.append(python)
        for name in {python, tool["name"]}.difference(own):
            space[name] = stub
            installed.append(name)
    space.update(ToolError=ToolError, __all__=listed, __getattr__=unlisted)


def register(name: str, tools: list[Json]) -> None:
    sys.modules[name] = module
    if tools != offered or name != module.__name__:
        module.__name__ = ToolError.__module__ = name
        install(tools)


def write_shim(name: str) -> None:
    folder = context.directory + "/lib"
    try:
        os.makedirs(folder, 0o700, True)
    except OSError:
        return
    text = SHIM % ({each: loader.sources[each] for each in SHIM_MODULES if each in loader.sources},
                   context.directory)
    if publish(f"{folder}/{name}.py", text.encode()) and folder not in sys.path:
        # multiprocessing hands `sys.path` to its children, and the rest read PYTHONPATH.
        sys.path.append(folder)
        os.environ["PYTHONPATH"] = ":".join(filter(None, (os.environ.get("PYTHONPATH"), folder)))


def begin_cell(count: int, tools: list[Json], name: str) -> None:
    global shim_name
    tool_access.begin_cell(count)
    register(name, tools)
    if tools and name != shim_name and context.directory:
        shim_name = name
        write_shim(name)


def join(name: str, directory: str) -> None:
    """Sets the module up in a subprocess, for the cell that started that."""
    context.address, context.directory = os.environ.get(ADDRESS_VARIABLE, ""), directory
    try:
        turn = int(os.environ.get(tool_access.TURN_VARIABLE, -1))
        tool_access.latest, tools = ask("tools", turn)
    except (OSError, EOFError):
        tools = None
    register(name, tools or [])
