"""The project's own sshd and container, through `holdfast-rig`."""
from __future__ import annotations

import json
import subprocess
from contextlib import contextmanager
from typing import Iterator

from .setting import Setting, Skipped, WrongAnswer

UNAVAILABLE = 3


@contextmanager
def rig(setting: Setting, kind: str) -> Iterator[dict[str, str]]:
    """How to reach the rig, which is up inside the `with`."""
    # In a session of its own, so that it outlasts a Ctrl-C until the kernels have been closed.
    with subprocess.Popen([setting.programs / "holdfast-rig", kind], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          start_new_session=True) as process:
        assert process.stdout
        line = process.stdout.readline()
        if not line:
            reason = " ".join(process.communicate()[1].split())
            raise (Skipped if process.returncode == UNAVAILABLE else WrongAnswer)(reason)
        yield json.loads(line)
