"""Does one operation between cells, and reports how it ended (docs/operations.md)."""
from __future__ import annotations

from _signal import (SIG_SETMASK, SIG_UNBLOCK, SIGINT,  # type: ignore[import]
                     pthread_sigmask)
from sys import getrecursionlimit, setrecursionlimit
from typing import TYPE_CHECKING, Any, Callable

from ..common import loader
from . import context, signals
from .channel import Abandoned, Channel, Failure, failure_of
from .workspace import prepare

if TYPE_CHECKING:
    from ..common.codec import Json

WITH_INPUT = ("upload", "set", "load")
CHANGING_VARIABLES = ("set", "load")
ERROR_CHARACTERS = 1000
# A cell may have left a limit that is too low to import a module or to walk a value.
LEAST_RECURSION_LIMIT = 1000


def function_for(kind: str) -> Callable[[Channel, Json], None]:
    if kind == "upload":
        from .upload import upload
        return upload
    if kind == "download":
        from .download import download
        return download
    if kind in ("set", "get"):
        from .values import get_value, set_value
        return set_value if kind == "set" else get_value
    if kind == "variables":
        from .variables import list_variables
        return list_variables
    if kind == "complete":
        from .completion import complete
        return complete
    if kind == "restore" and "worker.checkpointing" in loader.sources:
        from .checkpoint_restore import restore
        return restore
    if kind in ("save", "load") and "worker.checkpointing" in loader.sources:
        from .checkpoint_transfer import load, save
        return save if kind == "save" else load
    raise Failure("bad_data", f"this kernel knows no operation {kind!r}")


def work(function: Callable[[Channel, Json], None], channel: Channel, arguments: Json) -> None:
    """The only function that an abandon can break into, so that none cuts a cleanup short."""
    function(channel, arguments)
    channel.flush()


def run(channel: Channel, terms: Json) -> None:
    def on_abandon(_: int, frame: Any) -> None:
        while frame and not channel.committed:
            if frame.f_code is work.__code__:
                raise Abandoned
            frame = frame.f_back

    # The worker puts its own handler back before it takes the next order.
    signals.handle_unguarded(SIGINT, on_abandon)
    function = function_for(terms["kind"])
    if terms["kind"] in WITH_INPUT:
        channel.open_input()
    channel.open("output")
    if problem := prepare(terms):
        raise Failure("io_error", problem)
    work(function, channel, terms["arguments"] or {})


def outcome_of(error: BaseException) -> Json:
    if isinstance(error, OSError):
        error = failure_of(error, "do the operation")
    if isinstance(error, Failure):
        code, message = error.code, str(error)
    elif isinstance(error, (Abandoned, KeyboardInterrupt)):
        code, message = "interrupted", "the operation was interrupted"
    elif isinstance(error, MemoryError):
        code, message = "too_large", "the kernel has too little memory for it"
    else:
        code, message = "io_error", f"the operation failed: {error!r}"
    return {"error_code": code, "error": message[:ERROR_CHARACTERS]}


def perform(send: Callable[[bytes], None], index: int, terms: Json) -> None:
    """`send` writes to the worker's pipe for reports."""
    channel = Channel(index, send)
    limit = getrecursionlimit()
    setrecursionlimit(max(limit, LEAST_RECURSION_LIMIT))
    blocked = pthread_sigmask(SIG_UNBLOCK, [SIGINT])
    try:
        try:
            run(channel, terms)
            outcome = {"bytes": channel.written}
        except BaseException as error:
            outcome = outcome_of(error)
        for cleanup in channel.cleanups:
            cleanup()
        if context.checkpoints and channel.committed and terms["kind"] in CHANGING_VARIABLES:
            context.checkpoints.end_change()
            if terms["kind"] == "set" and "bytes" in outcome:
                outcome["values"] = context.checkpoints.values
        channel.report("end", outcome)
        channel.close()
    finally:
        pthread_sigmask(SIG_SETMASK, blocked)
        setrecursionlimit(limit)
