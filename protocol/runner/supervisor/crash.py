"""Says where the worker was when it crashed, from the stacks that faulthandler wrote."""
from __future__ import annotations

from typing import TYPE_CHECKING

from ..common.loader import FILE_PREFIX

if TYPE_CHECKING:
    from .kernel import Kernel

# A process that escaped the kill could write for ever.
MOST_READS = 1000
# A recursion shows this many equal frames.
REPEATS = 3


def frames_of(dump: str) -> list[str]:
    """Those of the thread that crashed, oldest first and less the runner's.

    A thread that C code started has none. The main thread, which is listed last, then stands in.
    """
    stacks = [stack for stack in dump.split("\n\n") if "\n  File " in stack]
    current = [stack for stack in stacks if stack.lstrip().startswith("Current thread")]
    frames: list[str] = []
    for line in (current or stacks or [""])[-1].split("\n"):
        if line.startswith(f'  File "{FILE_PREFIX}supervisor.'):
            break
        if line.startswith("  File ") and not line.startswith(f'  File "{FILE_PREFIX}'):
            place, _, function = line.rpartition(" in ")
            frame = f"{place}, in {function}\n"
            if frames[:REPEATS] != [frame] * REPEATS:
                frames.insert(0, frame)
    return frames


def report(kernel: Kernel) -> None:
    """Adds a traceback to the running cell's stderr, or else to the background output."""
    for _ in range(MOST_READS):
        if not kernel.worker.read_terminated():
            break
    dump = kernel.worker.crash.decode("utf-8", "replace")
    if frames := frames_of(dump):
        cause = dump[dump.find("Fatal Python"):].partition("\n")[0]
        text = f"Traceback (most recent call last):\n{''.join(frames)}{cause}\n".encode()
        if kernel.cell and kernel.cell.running and kernel.cell.begun:
            kernel.cell.write(b"stderr", text)
        else:
            kernel.capture.add_background(text)
