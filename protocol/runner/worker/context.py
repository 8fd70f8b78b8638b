"""What the modules of a worker, or of a program that a cell started, know about their kernel."""
from __future__ import annotations

from typing import Any, Callable

from ..common.connection import Connection, dial_fifo, dial_socket

# The supervisor's socket, and the kernel's directory. Either may be empty.
address = ""
directory = ""
# True once a cell has imported matplotlib.
plotting = False
# The value of the latest cell, until it has become `_`.
value: object = None
# True once IPython has a shell, whose printers may give any value a rich form.
formatting = False
# For magics: the cells' variables, `Worker.execute`, and PATH as it was before any cell.
namespace: dict[str, Any]
execute: Callable[[str, str], object]
first_path: str | None
# Changes a cell's tree as IPython's settings ask, once IPython has been imported.
rewrite: Callable[[Any], None] | None = None
# The user's own modules, by name: the file, and its `mtime` and `size` at the import.
imported: dict[str, tuple[str, Any]] = {}
# The `Checkpointing`, once a cell or an operation has asked for checkpoints.
checkpoints: Any = None
# True from a cell's start until `checkpoints` has counted its end.
mid_cell = False
before_cell: dict[str, Callable[[], None]] = {}
after_cell: dict[str, Callable[[], None]] = {}


def connect() -> Connection:
    """A new connection to the supervisor."""
    try:
        return dial_socket(address)
    except OSError as error:
        if not directory:
            raise ConnectionError(*error.args) from None
    connection = dial_fifo(directory)
    try:
        connection.await_accept()
    except BaseException:
        connection.close()
        raise
    return connection
