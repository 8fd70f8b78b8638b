"""Finds the files that cells have left open, and gets their data to disk."""
from __future__ import annotations

import gc
import sys
from io import BufferedRandom, BufferedWriter, TextIOWrapper
from os import fstat
from typing import Any

from . import signals
from .standard_library import StandardLibrary

with StandardLibrary():
    from itertools import compress

BUFFERS = (TextIOWrapper, BufferedWriter, BufferedRandom)
# Files that are unreadable until they have been closed. An archive may lie in a compressed file.
CONTAINERS = (("tarfile", "TarFile"), ("zipfile", "ZipFile"), ("gzip", "GzipFile"),
              ("bz2", "BZ2File"), ("lzma", "LZMAFile"), ("compression.zstd", "ZstdFile"))


def find_files() -> list[Any]:
    """Buffered files and containers, the outermost kinds first."""
    containers = [getattr(sys.modules.get(module), name, None) for module, name in CONTAINERS]
    ranks = {id(kind): rank for rank, kind in enumerate([*BUFFERS, *containers]) if kind}
    everything = gc.get_objects()
    # No Python runs for each object, since there may be tens of millions.
    found = compress(everything, map(ranks.__contains__, map(id, map(type, everything))))
    return sorted(found, key=lambda file: ranks[id(type(file))])


def flush(files: list[Any]) -> None:
    for file in files:
        try:
            # A pipe or a socket could block.
            if isinstance(file, BUFFERS) and fstat(file.fileno()).st_mode & 0o170000 == 0o100000:
                file.flush()
        except (ValueError, AttributeError):
            # It is closed, or has no descriptor.
            pass
        except OSError as error:
            signals.complain(error)


def is_being_written(container: Any) -> bool:
    # Archives have a mode, and compressed files can be asked.
    writable = getattr(container, "writable", None)
    try:
        return bool(writable() if writable else container.mode != "r")
    except (ValueError, AttributeError):
        return False


def complete(files: list[Any]) -> None:
    """Flushes buffers, and closes the containers that are being written."""
    flush(files)
    for file in files:
        if not isinstance(file, BUFFERS) and is_being_written(file):
            try:
                file.close()
            except Exception as error:
                signals.complain(error)
    flush(files)
