"""The few C functions that Python does not offer. Each does nothing where it is missing."""
from __future__ import annotations

from typing import Any

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
UNBUFFERED = 2

try:
    # Untyped, since the stubs leave out the low-level functions.
    ffi: Any = __import__("_ctypes")
    library = ffi.dlopen(None)
    Word: Any = type("Word", (ffi._SimpleCData,), {"_type_": "L"})
except (ImportError, OSError):
    ffi = None


def call(name: str, *arguments: int | bytes) -> int:
    """The function's result, or -1 if there is no such function."""
    words = (each if isinstance(each, bytes) else Word(each) for each in arguments)
    try:
        return int(ffi.call_function(ffi.dlsym(library, name), tuple(words))) if ffi else -1
    except OSError:
        return -1


def prctl(option: int, value: int) -> bool:
    return call("prctl", option, value, 0, 0, 0) == 0


def unbuffer_stdout() -> None:
    """Makes what C code prints come out at once, and so in order with everything else."""
    for name in ("stdout", "__stdoutp") if ffi else ():
        try:
            stream = Word.from_address(ffi.dlsym(library, name)).value
        except OSError:
            continue
        call("setvbuf", stream, 0, UNBUFFERED, 0)
        return
