"""What idle kernels and an idle host cost, as Linux's /proc tells it."""
from __future__ import annotations

import ctypes
import time
from pathlib import Path

from .latency import SETTLE_SECONDS
from .peers import Ipykernel
from .report import Row, Target
from .serve import Host
from .setting import Setting, expect

MEGABYTE = 1_000_000


def descendants(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parent = int(stat.read_bytes().rpartition(b")")[2].split()[1])
        except OSError:
            continue
        children.setdefault(parent, []).append(int(stat.parent.name))
    found = children.pop(root, [])
    for pid in found:
        found.extend(children.pop(pid, ()))
    return found


def bytes_of(kind: str, pids: list[int]) -> int:
    tables = [Path(f"/proc/{pid}/smaps_rollup").read_text().split() for pid in pids]
    return sum(1024 * int(words[words.index(kind + ":") + 1]) for words in tables)


def processor_seconds(pid: int) -> float:
    """Exact, unlike the ticks in /proc."""
    clock = ctypes.c_int()
    expect(ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)), 0, "finding a clock")
    return time.clock_gettime(clock.value)


def idle_kernel(setting: Setting) -> list[Row]:
    with Host(setting) as host, Ipykernel(setting) as ipykernel:
        host.value("import os")
        ours = descendants(host.process.pid)
        expect(host.value(f"os.getpid() in {ours} and os.getppid() in {ours}"), "True",
               "whether the worker and its supervisor are counted")
        pid = ipykernel.process.pid
        expect(ipykernel.value("import os; os.getpid()"), str(pid), "ipykernel's pid")
        time.sleep(setting.count(10) * SETTLE_SECONDS)
        return [Row("Idle kernel, all its processes (PSS)", "B", bytes_of("Pss", ours), Target(0.5),
                    "ipykernel", bytes_of("Pss", [pid, *descendants(pid)]))]


def idle_host(setting: Setting) -> list[Row]:
    kernels, seconds = setting.count(100, 3), setting.count(30)
    with Host(setting, f"--max-kernels={kernels}") as host:
        pid = host.process.pid
        for number in range(kernels):
            host.execute(f"x = {number}", str(number))
        start, before = time.monotonic(), processor_seconds(pid)
        time.sleep(seconds)
        share = (processor_seconds(pid) - before) / (time.monotonic() - start)
        resident = bytes_of("Rss", [pid])
        for number in range(kernels):
            expect(host.execute("x", str(number)).get("value"), str(number), "an idle kernel's x")
    what = f"Idle host with {kernels} kernels"
    return [Row(what + ", share of a core", "%", share, Target(0.005, strict=True)),
            Row(what + ", memory (RSS)", "B", resident, Target(40 * MEGABYTE, strict=True))]
