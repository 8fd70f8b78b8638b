"""Counts the commands that the `files` wire asks its caller to run."""
from __future__ import annotations

from statistics import median
from time import sleep
from typing import Any

from .latency import SETTLE_SECONDS, TOOLS
from .report import Row, Target
from .serve import Host
from .setting import Setting, expect

CALLS = 5
CALLING = f"""
from holdfast_tools import successor
for _ in range({CALLS}): x = successor(x)
x
"""


def commands_for(host: Host, code: str, value: int, **options: Any) -> int:
    before = host.commands
    expect(host.execute(code, **options).get("value"), str(value), "the cell's value")
    # A command that is asked for after the result counts too.
    sleep(SETTLE_SECONDS)
    host.send("version", {})
    host.result()
    return host.commands - before


def files_wire(setting: Setting) -> list[Row]:
    cold, warm, calls = [], [], []
    with Host(setting, "--backend=client", f"--remote-dir={setting.scratch}") as host:
        for _ in range(setting.count(9)):
            cold.append(commands_for(host, "x = 1; x", 1))
            warm.append(commands_for(host, "x += 1; x", 2))
            calls.append((commands_for(host, CALLING, 2 + CALLS, tools=TOOLS) - warm[-1]) / CALLS)
            host.close()
    return [Row("`files` wire, commands per warm cell", "", median(warm), Target(1)),
            Row("`files` wire, commands per cold cell", "", median(cold), Target(2)),
            Row("`files` wire, more commands per tool call", "", median(calls), Target(1))]
