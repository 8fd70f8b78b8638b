"""Puts the pieces of an `operate` together, and lets no late one undo newer work."""
from __future__ import annotations

from typing import TYPE_CHECKING

from ..common import loader
from ..common.codec import assemble, from_json
from .pull import operated

if TYPE_CHECKING:
    from .kernel import Kernel

PARTIAL_OPERATIONS = 4

pieces: dict[int, bytearray] = {}
# The id of the latest operation that was accepted.
latest: int | None = None


def take_operate(kernel: Kernel, index: int, offset: int, total: int, payload: bytes) -> bytes:
    """Begins the operation if this piece completes it. Returns the refusal, if there is one."""
    global latest
    if kernel.gone or kernel.leaving or index == latest:
        return b""
    data = assemble(pieces.setdefault(index, bytearray()), offset, total, payload)
    if data is None:
        if len(pieces) > PARTIAL_OPERATIONS:
            del pieces[next(iter(pieces))]
        kernel.idle.allow_upload()
        return b""
    del pieces[index]
    try:
        terms = from_json(data)
        serial, after = int(terms["serial"]), int(terms["after"])
        for key in "patience", "idle_timeout":
            terms[key] = None if terms.get(key) is None else float(terms[key])
    except (ValueError, TypeError, LookupError, OverflowError):
        return operated(index, {"error_code": "bad_data", "error": "the request is malformed"})
    fence = kernel.admission.fence
    if serial <= kernel.operations or fence > after or (0, index) in kernel.flows:
        return operated(index, {
            "error_code": "declined", "error": "the kernel has been sent newer work",
            "operations": kernel.operations, "fence": fence})
    if "operations" not in loader.packs:
        return operated(index, {"error_code": "bad_data",
                                "error": "the code for operations has not reached the kernel"})
    from .operation import Operation
    kernel.operations, latest = serial, index
    kernel.flows[0, index] = Operation(kernel, index, terms)
    return b""
