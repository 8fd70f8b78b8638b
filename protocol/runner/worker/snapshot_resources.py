"""Recognises objects that belong to this process, and that would load as something broken."""
from __future__ import annotations

import os
from typing import Any

from . import context
from .snapshot_builders import package_of

# By a class's package and name. Its subclasses count too.
RESOURCES = {f"{package}.{name}": reason for reason, package, names in (
    ("an open socket", "_socket", "socket"),
    ("a process", "subprocess", "Popen"),
    ("a process", "multiprocessing", "BaseProcess Popen"),
    ("a process", "psutil", "Process"),
    ("a process", "asyncio", "Process"),
    ("a thread", "threading", "Thread"),
    ("a thread's own storage", "_thread", "_local"),
    ("a pool of workers", "concurrent", "Executor"),
    ("a pool of workers", "multiprocessing", "Pool"),
    ("a future", "concurrent", "Future"),
    ("a future", "_asyncio", "Future"),
    ("an event loop", "asyncio", "AbstractEventLoop"),
    ("a lock", "_thread", "lock RLock"),
    ("a lock", "multiprocessing", "SemLock"),
    ("a link to another process", "multiprocessing",
     "_ConnectionBase BaseProxy BaseManager Queue SimpleQueue"),
    ("shared memory", "multiprocessing", "SharedMemory ShareableList"),
    ("a database connection", "sqlite3", "Connection Cursor"),
    ("a database connection", "shelve", "Shelf"),
    ("a memory-mapped file", "mmap", "mmap"),
    ("a temporary file", "tempfile",
     "TemporaryDirectory _TemporaryFileWrapper SpooledTemporaryFile"),
    ("a finalizer", "weakref", "finalize"),
    ("a generator", "builtins", "generator async_generator"),
    ("a coroutine", "builtins", "coroutine"),
    ("a traceback", "builtins", "traceback frame"),
    ("a view of memory", "builtins", "memoryview"),
) for name in names.split()}
IN_MEMORY = "_io.BytesIO", "_io.StringIO"


def lineage(kind: type) -> list[str]:
    return [f"{package_of(each)}.{each.__name__}" for each in kind.__mro__]


def resource_reason(value: Any) -> str:
    """Why no object of this type can be saved, if none can."""
    names = lineage(type(value))
    for name in names:
        if name in RESOURCES:
            return RESOURCES[name]
    if any(name in names for name in IN_MEMORY):
        return ""
    if "_io._IOBase" in names:
        return "a file object"
    if any("fileno" in vars(each) for each in type(value).__mro__):
        return "an object with a file descriptor"
    return ""


def names_a_handle(name: Any) -> bool:
    return type(name) is str and name.rpartition("_")[2] in ("fd", "fileno", "pid")


def handle_reason(name: str, number: Any) -> str:
    """A number counts as a handle only if both its name and the system say that it is one."""
    if type(number) is not int or number < 3:
        return ""
    try:
        if not name.endswith("pid"):
            os.fstat(number)
            return "a file descriptor"
        with open(f"/proc/{number}/stat", "rb") as status:
            parent = int(status.read().rpartition(b")")[2].split()[1])
    except (OSError, OverflowError):
        return ""
    return "the id of a process" if parent == getattr(context.execute, "__self__").pid else ""
