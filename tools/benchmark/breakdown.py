"""Which process spends a warm cell's processor time."""
from __future__ import annotations

import os
from statistics import median

from .latency import cells
from .memory import processor_seconds
from .peers import Execnet
from .report import Row
from .serve import Host
from .setting import Sampler, Setting


def seconds_each(sampler: Sampler, pids: list[int], run: int) -> list[float]:
    before = [processor_seconds(pid) for pid in pids]
    for _ in range(run):
        sampler()
    return [(processor_seconds(pid) - start) / run for pid, start in zip(pids, before)]


def warm_cell(setting: Setting) -> list[Row]:
    run = setting.count(50, 5)
    with Host(setting) as host, Execnet() as execnet:
        ours = [os.getpid(), host.process.pid,
                int(host.execute("import os; os.getppid()")["value"]),
                int(host.execute("os.getpid()")["value"])]
        theirs = [os.getpid(), int(execnet.value("import os; x = os.getpid()"))]
        our_cell, their_cell = cells(host.value), cells(execnet.value)
        rounds = [seconds_each(our_cell, ours, run) + seconds_each(their_cell, theirs, run)
                  for _ in range(setting.count(40))]
    caller, serve, supervisor, worker, their_caller, their_worker = (
        median(column) for column in zip(*rounds))
    what = "Processor time per warm cell: "
    return [Row(what + "caller", "s", caller, None, "execnet", their_caller),
            Row(what + "host", "s", serve, None),
            Row(what + "supervisor", "s", supervisor, None),
            Row(what + "worker", "s", worker, None, "execnet", their_worker)]
