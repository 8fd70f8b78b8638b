"""Runs cells in ipykernel, and keeps what a notebook would show when each has ended."""
from __future__ import annotations

import importlib
import queue
import subprocess
from pathlib import Path
from time import monotonic
from typing import Any

from .outcome import Outcome
from .setting import Setting

START_SECONDS = 120


class Page:
    """The output area of one cell."""

    def __init__(self) -> None:
        self.outcome = Outcome()
        self.clear_at_next = False

    def clear(self) -> None:
        self.outcome, self.clear_at_next = Outcome(self.outcome.error), False

    def take(self, kind: str, content: dict[str, Any]) -> None:
        if kind == "clear_output":
            self.clear_at_next = True
            if not content["wait"]:
                self.clear()
        elif kind in ("stream", "display_data", "execute_result", "error") and self.clear_at_next:
            self.clear()
        outcome = self.outcome
        if kind == "stream":
            setattr(outcome, content["name"], getattr(outcome, content["name"]) + content["text"])
        elif kind == "error":
            outcome.error = f"{content['ename']}: {content['evalue']}"
        elif kind == "execute_result":
            outcome.value = content["data"].get("text/plain")
        if kind == "display_data" or kind == "execute_result" and len(content["data"]) > 1:
            outcome.displays.append(sorted(content["data"]))


def reply_to(request: str, client: Any, seconds: float) -> Any:
    """A slow start leaves replies to `wait_for_ready` behind."""
    while True:
        message = client.get_shell_msg(timeout=seconds)
        if message["parent_header"].get("msg_id") == request:
            return message["content"]


def run_cell(client: Any, code: str, seconds: float) -> Outcome | None:
    """None if the kernel has not finished in time."""
    request = client.execute(code, allow_stdin=False, stop_on_error=False)
    page, deadline = Page(), monotonic() + seconds
    try:
        while True:
            if (left := deadline - monotonic()) <= 0:
                return None
            message = client.get_iopub_msg(timeout=left)
            if message["parent_header"].get("msg_id") == request:
                page.take(message["msg_type"], message["content"])
                if message["content"].get("execution_state") == "idle":
                    break
        # A misused magic is an error only in the reply.
        reply = reply_to(request, client, seconds)
    except queue.Empty:
        return None
    if reply["status"] != "ok":
        page.outcome.error = f"{reply.get('ename')}: {reply.get('evalue')}"
    return page.outcome


def run(cells: list[str], setting: Setting, scratch: Path) -> list[Outcome]:
    """Stops at a cell that overruns or ends the kernel."""
    client = importlib.import_module("jupyter_client").BlockingKernelClient(
        transport="ipc", ip=str(scratch / "ipc"), connection_file=str(scratch / "kernel.json"))
    client.write_connection_file()
    outcomes = []
    with subprocess.Popen(
            [setting.python, "-m", "ipykernel_launcher", "-f", client.connection_file],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            cwd=scratch / "work", env=setting.environment(scratch)) as kernel:
        try:
            client.start_channels(hb=False, stdin=False, control=False)
            client.wait_for_ready(START_SECONDS)
            for code in cells:
                if not (outcome := run_cell(client, code, setting.timeout)):
                    break
                outcomes.append(outcome)
        finally:
            kernel.kill()
            client.stop_channels()
    return outcomes
