"""One process for one cell, where no kernel can be started. The command is its own supervisor."""
from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..common.descriptors import set_aside
from ..common.files import remove
from ..common.machine import LINUX
from ..common.processes import scan
from ..supervisor.directory import Directory
from ..supervisor.launch import fork_worker
from ..supervisor.one_cell import BriefCell, OneCellSupervisor, ReportLink
from ..supervisor.stream_link import StreamLink
from .environment import bases, prepare
from .stdio import Failed

if TYPE_CHECKING:
    from ..common.codec import Json

# How long the rest of a large cell may take to arrive.
CLAIM_SECONDS = 60


def make_directory(request: Json, base: str) -> Directory:
    # This program shares one command with its cell, and has no room for the code of the files.
    directory = Directory(request["id"], False)
    # A crash would leave the directory behind, so one is made only if nothing else can be reached.
    if request.get("remote_dir") and (request.get("wire") == "files" or not LINUX):
        try:
            directory.create(f"{base}/holdfast-{request['id']}", False)
        except (OSError, ValueError):
            pass
    directory.take_over()
    return directory


def run_once(request: Json, rest: bytes, unread: list[str]) -> None:
    places = bases(request)
    secrets = prepare(request)
    inherited = []
    if unread:
        from ..supervisor.last_output import collect
        inherited = collect(unread, secrets)
    for path in unread:
        remove(path)
    files = request.get("wire") == "files"
    directory = make_directory(request, places[0])
    spared = [process.pid for process in scan() if process.parent == os.getpid()]
    inline = None
    try:
        ends = fork_worker(directory)
    except OSError:
        from ..supervisor.inline import Inline
        inline = Inline()
        ends = inline.ends
    ends.spared = spared
    supervisor = OneCellSupervisor(directory, ends, secrets, request.get("claim") or CLAIM_SECONDS,
                                   inherited)
    kernel = supervisor.kernel
    if files:
        kernel.cell_type = BriefCell
    output = set_aside(1)
    link = ReportLink(kernel, request, output) if files else StreamLink(
        kernel, request, [set_aside(0), output], None)
    supervisor.greet(link, rest)
    if files and not (kernel.admission.fence or directory.path):
        supervisor.end("closed")
        raise Failed("the cell does not fit in one command, and there is no writable directory")
    supervisor.pump_links()
    if inline:
        # The cell takes over stderr, and containerd ends a command's stdin once its stderr closes.
        set_aside(2)
        inline.run(supervisor, output)
    supervisor.run()
