"""The kernel's greeting, and what it does with each frame from the host."""
from __future__ import annotations

from sys import version_info
from time import monotonic
from typing import TYPE_CHECKING

from ..common import loader, origin
from ..common.codec import assemble, document, frame
from ..common.messages import pack
from .loop import NEVER

if TYPE_CHECKING:
    from .kernel import Kernel

# What `hello` lists, beside the packs that have arrived.
CAPABILITIES = ["cwd", "env", "operate"]
INTERRUPTED = b'{"error_code":"interrupted","error":"the operation was interrupted"}'


def greeting(kernel: Kernel) -> bytes:
    cell, directory = kernel.cell, kernel.directory
    token = cell.token if cell else ""
    if kernel.gone:
        return document(b"secrets", {"secrets": kernel.secrets, "token": token})
    remaining = None
    if cell and cell.running:
        # Once the host has heard of the start, it can't be taken back.
        cell.begun = True
        if cell.deadline < NEVER or cell.stopping:
            remaining = 0 if cell.stopping == "timeout" else max(
                0, min(cell.deadline, cell.kill_at) - monotonic())
    return document(b"hello", {
        "dir": directory.path, "incarnation": directory.incarnation, "machine": directory.machine,
        "pid": kernel.worker.pid, "python": "%d.%d.%d" % version_info[:3],
        "fence": kernel.admission.fence, "started": cell.number if cell else 0, "token": token,
        "remaining": remaining, "secrets": kernel.secrets, "operations": kernel.operations,
        "cwd": origin.first_cwd or origin.start_directory,
        "capabilities": CAPABILITIES + loader.packs})


def take_pack(kernel: Kernel, index: int, offset: int, total: int, payload: bytes) -> None:
    data = assemble(kernel.pack_pieces.setdefault(index, bytearray()), offset, total, payload)
    if data is None:
        return kernel.idle.allow_upload()
    del kernel.pack_pieces[index]
    name, _, deflated = data.partition(b"\n")
    if name.decode() not in loader.packs:
        from zlib import decompress
        parts = decompress(deflated).decode().split("\0")
        modules = dict(zip(parts[::2], parts[1::2]))
        loader.packs.append(name.decode())
        loader.sources.update(modules)
        kernel.worker.orders.send(pack("pack", modules))


def handle_frame(kernel: Kernel, by_files: bool, verb: bytes, number: int, index: int, offset: int,
                 total: int, payload: bytes) -> bytes:
    """Returns the frame that answers it, or nothing."""
    cell = kernel.cell
    if kernel.gone:
        return b""
    if verb == b"ping":
        return frame(b"pong", 0, index)
    if verb == b"cell":
        return kernel.take_piece(number, offset, total, payload, by_files)
    if verb == b"abandon":
        # The id is unknown. This is in the core, since the packs may never have arrived.
        kernel.operations = max(kernel.operations, offset)
        return frame(b"operated", 0, index, 0, len(INTERRUPTED), INTERRUPTED)
    if verb == b"pack":
        take_pack(kernel, index, offset, total, payload)
    elif verb == b"reply":
        if cell and cell.number == number and cell.calls:
            cell.calls.take_piece(index, offset, total, payload)
    elif verb in (b"interrupt", b"orphan"):
        if not cell or cell.number != number:
            return kernel.admission.refuse(number)
        if cell.running and verb == b"orphan":
            from .calls import ORPHANED, calls_of
            calls_of(cell).refuse_all(ORPHANED)
        elif index not in cell.interrupts and not kernel.leaving:
            cell.interrupts.add(index)
            kernel.ask_to_stop(cell, "interrupt", float(payload or NEVER))
    elif verb not in (b"unsupported", b"open") and not offset:
        return frame(b"unsupported", number, index, 0, len(verb), verb)
    return b""
