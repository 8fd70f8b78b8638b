"""Finds a kernel's supervisor, or proves that it is dead."""
from __future__ import annotations

from errno import EACCES, EAFNOSUPPORT, ENOSYS, EOPNOTSUPP, EPERM
from typing import TYPE_CHECKING

from ..common.codec import from_json
from ..common.connection import dial_fifo, dial_socket
from ..common.files import SOCKET, STATE, is_private, read_small
from ..common.sockets import KNOWS_PEERS, abstract_address

if TYPE_CHECKING:
    from ..common.codec import Json
    from ..common.connection import Connection

# How a sandbox says that it allows no sockets.
FORBIDDEN = (EPERM, EACCES, ENOSYS, EAFNOSUPPORT, EOPNOTSUPP)
FIFO = ""


def read_state(path: str) -> Json:
    """The file `state`, which `Directory` writes, or nothing if it is missing or damaged."""
    latest, _, record = read_small(path + STATE).partition("\n")
    started, _, token = latest.partition(" ")
    try:
        state = dict(from_json(record.encode()), started=int(started), token=token.strip())
        return state if is_private(path) else {}
    except (ValueError, TypeError):
        return {}


def reach(path: str, incarnation: str | None, timeout: float | None = None,
          fifo_first: bool = False) -> Connection | None:
    """A connection to the supervisor, or None if it is certainly dead. Raises if in doubt."""
    state = read_state(path)
    ways = [path + SOCKET] if is_private(path) else []
    if KNOWS_PEERS and (name := incarnation or state.get("incarnation")):
        ways.append(abstract_address(name))
    if is_private(path):
        ways.insert(0 if fifo_first else len(ways), FIFO)
    problem = forbidden = None
    may_live = state and not state.get("death")
    for way in ways:
        try:
            return dial_socket(way, timeout, True) if way else dial_fifo(path)
        except FileNotFoundError:
            pass
        except ConnectionRefusedError:
            may_live = may_live and way != FIFO
        except OSError as error:
            if way and error.errno in FORBIDDEN:
                forbidden = error
            else:
                problem = error
    if problem := problem or (forbidden if may_live else None):
        raise problem
    return None
