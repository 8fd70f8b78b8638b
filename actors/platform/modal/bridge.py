"""Runs a command in a Modal sandbox as if it were a child: `bridge.py SANDBOX_ID ARGV...`.

The words of each `refuse` are read by protocol/backends/modal.cpp. They are said only while
stdin is unread, so they prove that nothing was sent.
"""
from __future__ import annotations

import sys

# Under `-c` the working directory comes first, and a `modal.py` there is not the SDK.
sys.path[:] = filter(None, sys.path)

import os  # noqa: E402
import select  # noqa: E402
import time  # noqa: E402
from asyncio import BaseEventLoop  # noqa: E402
from contextlib import contextmanager  # noqa: E402
from threading import Thread  # noqa: E402
from typing import Any, Callable, Iterable, Iterator, NoReturn  # noqa: E402

FAILED = 255
# Input is sent in pieces far below the 16 MiB that the SDK buffers.
READ_BYTES = 1 << 20
# How long to wait for the last of stderr, and for the end of stdin to reach the sandbox.
PARTING_SECONDS = 2


def leave(code: int) -> NoReturn:
    # The SDK's threads and exit handlers may wait for a service that is gone.
    os._exit(code)


def refuse(words: str, error: BaseException | None = None) -> NoReturn:
    reason = f" ({type(error).__name__}: {' '.join(str(error).split())})" if error else ""
    try:
        os.write(2, f"\n{words}{reason}\n".encode(errors="replace"))
    finally:
        leave(FAILED)


def is_a(error: Exception, *names: str) -> bool:
    """Compares class names, because not every version of the SDK has every class."""
    return any(kind.__name__ in names for kind in type(error).__mro__)


def refuse_start(error: Exception) -> NoReturn:
    if is_a(error, "AuthError", "PermissionDeniedError"):
        refuse("Modal refused the credentials; run `modal token new`", error)
    if is_a(error, "InvalidError", "VersionError") and not is_a(error, "ConflictError"):
        refuse("Modal rejected the request", error)
    refuse("Modal did not start the command", error)


@contextmanager
def without_long_retries(words: str) -> Iterator[None]:
    """Refuses with `words` when a connection to the same address has failed twice.

    The SDK would go on for up to 310 s without saying why, and has no setting for that. The host
    tries again by itself, within its caller's limits. A timer here would also cut off a start that
    is only slow, and one failure is no reason to stop, since the SDK may have a second address.
    """
    connect: Any = BaseEventLoop.create_connection
    failed = set()

    async def watched(loop: Any, protocol: Any, host: Any = None, port: Any = None,
                      **options: Any) -> Any:
        try:
            return await connect(loop, protocol, host, port, **options)
        except OSError as error:
            if (host, port) in failed:
                refuse(f"{words} at {host}:{port}", error)
            failed.add((host, port))
            raise

    setattr(BaseEventLoop, "create_connection", watched)
    try:
        yield
    finally:
        setattr(BaseEventLoop, "create_connection", connect)


def refuse_if_finished(code: int | None) -> None:
    if code is not None:
        how = {124: "it timed out", 137: "it was terminated"}.get(code, f"exit code {code}")
        refuse(f"the sandbox has finished: {how}")


def find_sandbox(sandbox_id: str) -> Any:
    try:
        from modal import Sandbox
    except Exception as error:
        refuse(f"the modal package can't be imported by {sys.executable}; install it there, or "
               "name another Python in HOLDFAST_MODAL_PYTHON", error)
    try:
        return Sandbox.from_id(sandbox_id)
    except Exception as error:
        if is_a(error, "NotFoundError"):
            refuse("Modal has no such sandbox", error)
        refuse_start(error)


def start(sandbox: Any, argv: list[str]) -> Any:
    # The lookup brought this along, and `exec` may only wait for a worker that has gone.
    refuse_if_finished(sandbox.returncode)
    try:
        return sandbox.exec(*argv, text=False)
    except Exception as error:
        # Only the sandbox's own exit code proves that it is over.
        try:
            code = sandbox.poll()
        except Exception:
            code = None
        refuse_if_finished(code)
        refuse_start(error)


def send_input(stdin: Any) -> None:
    while data := os.read(0, READ_BYTES):
        stdin.write(data)
        stdin.drain()
    stdin.write_eof()
    stdin.drain()


def copy_output(chunks: Iterable[bytes], fd: int) -> None:
    for chunk in chunks:
        while chunk:
            chunk = chunk[os.write(fd, chunk):]


def leave_with_the_host() -> None:
    """Exits once the host has gone. The SDK can retry for ever, and a killed host can't stop it."""
    watch = select.poll()
    watch.register(1, select.POLLERR)
    watch.poll()
    time.sleep(PARTING_SECONDS)
    leave(FAILED)


def in_background(job: Callable[[], None]) -> Thread:
    def run() -> None:
        try:
            job()
        except Exception as error:
            # A command that has exited takes no input, and its own exit says more than this.
            time.sleep(PARTING_SECONDS)
            refuse("Modal's connection failed", error)

    thread = Thread(target=run, daemon=True)
    thread.start()
    return thread


def main(sandbox_id: str, *argv: str) -> NoReturn:
    # What the SDK prints must not land in the middle of a frame.
    sys.stdout = sys.stderr
    in_background(leave_with_the_host)
    with without_long_retries("no connection to Modal's service"):
        sandbox = find_sandbox(sandbox_id)
    with without_long_retries("no connection to the sandbox"):
        process = start(sandbox, list(argv))
    sender = in_background(lambda: send_input(process.stdin))
    errors = in_background(lambda: copy_output(process.stderr, 2))
    try:
        copy_output(process.stdout, 1)
        code = process.wait()
    except BrokenPipeError:
        # An exec can't be signalled: the end of its stdin is all that stops it.
        sender.join(PARTING_SECONDS)
        leave(FAILED)
    except Exception as error:
        refuse("Modal's connection failed", error)
    errors.join(PARTING_SECONDS)
    leave(code if 0 <= code < FAILED else FAILED)


if __name__ == "__main__":
    main(*sys.argv[1:])
