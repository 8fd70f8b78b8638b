"""Starts a detached kernel, or finds the one that an earlier copy of this command started."""
from __future__ import annotations

import os
from time import time
from typing import TYPE_CHECKING

from .attach import attach, is_private
from .codec import document
from .command import answer
from .directory import Directory
from .environment import bases, prepare
from .launch import fork_worker, redirect_to_null

if TYPE_CHECKING:
    from .codec import Json

KEEP_SECONDS = 7 * 86400
# When the supervisor can't start the worker, its exit code is this plus the errno.
NO_WORKER = 128


def make_directory(directory: Directory, base: str, name: str, given: bool) -> str:
    """Returns the path, which is another kernel's if `directory` did not get it."""
    path = f"{base}/{name}"
    if given and not os.path.lexists(base):
        os.makedirs(base, 0o700, True)
    try:
        directory.create(path)
    except OSError:
        if not is_private(path):
            raise
    return path


def supervise(request: Json, directory: Directory, secrets: list[str]) -> None:
    """The life of the forked child."""
    code = 1
    try:
        os.setsid()
        redirect_to_null(0, 1, 2)
        directory.take_over()
        try:
            worker = fork_worker(directory)
        except OSError as error:
            code = NO_WORKER + (error.errno or 0) % NO_WORKER
            return
        from .supervisor import Supervisor
        os.chdir("/")
        Supervisor(directory, worker, secrets, request.get("claim")).run()
        code = 0
    finally:
        os._exit(code)


def prune_old(base: str) -> None:
    try:
        paths = [f"{base}/{name}" for name in os.listdir(base) if name.startswith("holdfast-")]
    except OSError:
        return
    limit = time() - KEEP_SECONDS
    for path in paths:
        try:
            if os.lstat(path).st_mtime < limit and not (
                    os.path.exists(path + "/state") and os.stat(path + "/state").st_mtime > limit):
                from .disposal import prune
                prune(path)
        except OSError:
            pass


def refuse(reason: str, path: str = "") -> None:
    if path:
        from .disposal import remove
        remove(path)
    answer(document(b"cannot", {"reason": reason, "base": os.path.dirname(path) or None}))


def link(request: Json, rest: bytes, supervisor: int = 0) -> None:
    """Attaches. As the supervisor's parent, this process can tell how that ended."""
    if attach(request, rest):
        return
    from .remains import report
    try:
        status = os.waitpid(supervisor, 0)[1] if supervisor else 0
    except ChildProcessError:
        status = 0
    if (errno := (status >> 8) - NO_WORKER) >= 0:
        return refuse("cannot fork a worker: " + os.strerror(errno), request["dir"])
    from .ending import death_by_status
    report(request, death_by_status(status) if os.WIFSIGNALED(status) else None)


def spawn(request: Json, rest: bytes) -> None:
    places = bases(request)
    secrets = prepare(request)
    name = "holdfast-" + request["id"]
    directory = Directory(os.urandom(8).hex())
    problems = []
    path = ""
    for base in places:
        if os.path.exists(f"{base}/{name}/state") and is_private(f"{base}/{name}"):
            path = f"{base}/{name}"
    for base in places:
        try:
            path = path or make_directory(directory, base, name, bool(request.get("remote_dir")))
        except (OSError, ValueError) as error:
            problems.append(f"{base}: {getattr(error, 'strerror', error)}")
    if not path:
        return refuse("nowhere to write: " + "; ".join(problems))
    request = dict(request, dir=path, incarnation=None, pass_env=None)
    if not directory.path:
        return link(request, rest)
    try:
        supervisor = os.fork()
    except (OSError, AttributeError) as error:
        return refuse(f"cannot fork: {getattr(error, 'strerror', None) or error}", path)
    if not supervisor:
        supervise(request, directory, secrets)
    directory.close()
    prune_old(os.path.dirname(path))
    link(dict(request, incarnation=directory.incarnation), rest, supervisor)
