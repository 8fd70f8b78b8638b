"""Starts a detached kernel, or finds the one that an earlier copy of this command started."""
from __future__ import annotations

import os
from time import time
from typing import TYPE_CHECKING

from ..common import keeper_link, origin
from ..common.codec import document
from ..common.descriptors import redirect_to_null
from ..common.files import STATE, is_private, paths_in, remove
from ..supervisor.directory import Directory
from ..supervisor.launch import fork_worker
from .environment import bases, prepare
from .stdio import answer

if TYPE_CHECKING:
    from ..common.codec import Json
    from ..common.messages import Message

# How long the directory of a dead kernel is kept.
KEEP_SECONDS = 7 * 86400
# When the supervisor can't start the worker, its exit code is this plus the errno.
NO_WORKER = 128


def make_directory(directory: Directory, base: str, name: str, request: Json) -> str:
    """Returns the path. If another copy of this command made it first, `directory` stays empty."""
    path = f"{base}/{name}"
    if request.get("remote_dir") and not os.path.lexists(base):
        os.makedirs(base, 0o700, True)
    try:
        directory.create(path, request.get("wire") != "files")
    except OSError:
        if not is_private(path):
            raise
    return path


def supervise(request: Json, directory: Directory, secrets: list[str],
              inherited: list[Message]) -> None:
    """Runs in the forked child, which becomes the supervisor."""
    code = 1
    supervisor = os.getpid()
    try:
        os.setsid()
        redirect_to_null(0, 1, 2)
        directory.take_over()
        try:
            worker = fork_worker(directory)
        except OSError as error:
            code = NO_WORKER + (error.errno or 0) % NO_WORKER
            return
        from ..supervisor.supervisor import Supervisor
        os.chdir("/")
        Supervisor(directory, worker, secrets, request.get("claim"), inherited).run()
        code = 0
    finally:
        # A worker that ends in order passes through here, on its way out of the interpreter.
        if os.getpid() == supervisor:
            os._exit(code)


def prune_old(base: str) -> None:
    """Removes the directories of kernels that died long ago."""
    limit = time() - KEEP_SECONDS
    for path in paths_in(base):
        try:
            if not path.startswith(base + "/holdfast-") or os.lstat(path).st_mtime >= limit or (
                    os.path.exists(path + STATE) and os.stat(path + STATE).st_mtime > limit):
                continue
            from .disposal import PATIENCE_SECONDS, is_kernel_directory
            from .reach import reach
            if is_kernel_directory(path):
                if connection := reach(path, None, PATIENCE_SECONDS):
                    connection.close()
                else:
                    remove(path)
        except OSError:
            pass


def refuse(reason: str, path: str = "") -> None:
    if path:
        remove(path)
    answer(document(b"cannot", {"reason": reason, "base": os.path.dirname(path) or None}))


def link(request: Json, rest: bytes, supervisor: int = 0) -> None:
    """Attaches. As the supervisor's parent, this process can tell how that ended."""
    keeper_link.drop()
    # Imported after the fork, so that it is compiled while the supervisor starts.
    from .attach import attach
    if attach(request, rest):
        return
    from .dead_kernel import report
    try:
        status = os.waitpid(supervisor, 0)[1] if supervisor else 0
    except ChildProcessError:
        status = 0
    if (errno := (status >> 8) - NO_WORKER) >= 0:
        return refuse("cannot fork a worker: " + os.strerror(errno), request["dir"])
    from ..supervisor.causes import death_by_status
    report(request, death_by_status(status) if os.WIFSIGNALED(status) else None)


def spawn(request: Json, rest: bytes, unread: list[str]) -> None:
    """`unread` are the directories of ended kernels, whose last output this one takes over."""
    places = bases(request)
    secrets = prepare(request)
    inherited = []
    if unread:
        from ..supervisor.last_output import collect
        inherited = collect(unread, secrets)
    name = "holdfast-" + request["id"]
    origin.incarnation = os.urandom(8).hex()
    directory = Directory(origin.incarnation, True)
    problems = []
    path = ""
    for base in places:
        if os.path.exists(f"{base}/{name}/state") and is_private(f"{base}/{name}"):
            path = f"{base}/{name}"
    for base in places:
        try:
            path = path or make_directory(directory, base, name, request)
        except (OSError, ValueError) as error:
            problems.append(f"{base}: {getattr(error, 'strerror', error)}")
    if not path:
        return refuse("nowhere to write: " + "; ".join(problems))
    request = dict(request, dir=path, incarnation=None, pass_env=None)
    if not directory.path:
        return link(request, rest)
    # The command and the worker both need this. Loaded before the fork, it is compiled only once.
    from ..common import connection  # noqa: F401
    try:
        supervisor = os.fork()
    except (OSError, AttributeError) as error:
        return refuse(f"cannot fork: {getattr(error, 'strerror', None) or error}", path)
    if not supervisor:
        supervise(request, directory, secrets, inherited)
    directory.close()
    for each in unread:
        remove(each)
    prune_old(os.path.dirname(path))
    link(dict(request, incarnation=directory.incarnation), rest, supervisor)
