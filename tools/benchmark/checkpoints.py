"""What checkpoints cost, beside a kernel that makes none and beside `pickle`."""
from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

from .latency import cells
from .memory import MEGABYTE
from .peers import package
from .report import Row, Target
from .serve import Host
from .setting import Sampler, Setting, WrongAnswer, expect, medians

ARRAYS = 10
MAKE_ARRAYS = "import numpy; arrays = [numpy.random.rand({numbers}) for _ in range({count})]"
PLAIN_LOAD = """
import pickle, sys, time
start = time.perf_counter()
arrays = pickle.load(open(sys.argv[1], "rb"))
print(time.perf_counter() - start)
"""
BUSY_CELL = "arrays[0] += 1; total = sum(range(3_000_000))"
LONGEST_SAVE_SECONDS = 120


def saving_host(setting: Setting) -> Host:
    return Host(setting, "--checkpoint=auto", f"--checkpoint-dir={setting.scratch}/checkpoints")


def files_in(folder: Path) -> dict[tuple[int, int], int]:
    """The size of each file, by its inode and its time of change."""
    try:
        stats = [path.stat() for path in folder.rglob("*") if path.is_file()]
    except FileNotFoundError:
        return files_in(folder)
    return {(stat.st_ino, stat.st_mtime_ns): stat.st_size for stat in stats}


def saved_by(setting: Setting, host: Host, code: str, least_bytes: int) -> tuple[float, int]:
    """Returns how long that cell and the next one took, and the bytes of the save that follows."""
    folder = setting.scratch / "checkpoints"
    before = files_in(folder)
    start = perf_counter()
    host.execute(code)
    host.execute("pass")
    seconds = perf_counter() - start
    seen = before
    while perf_counter() < start + LONGEST_SAVE_SECONDS:
        sleep(setting.count(15, 2) / 10)
        earlier, seen = seen, files_in(folder)
        written = sum(size for file, size in seen.items() if file not in before)
        if written >= least_bytes and seen == earlier:
            return seconds, written
    raise WrongAnswer("no checkpoint was written")


def mean_of(sampler: Sampler, count: int) -> Sampler:
    """A median of single cells would hide the few that pay for a save."""
    return lambda: sum(sampler() for _ in range(count)) / count


def warm_cells(setting: Setting) -> list[Row]:
    count = setting.count(2000, 5)
    with saving_host(setting) as saving, Host(setting) as plain:
        ours, theirs = medians(
            [mean_of(cells(saving.value), count),
             mean_of(cells(lambda code: plain.execute(code, "plain").get("value")), count)],
            setting.count(15))
    return [Row("Warm cells back to back, with checkpoints", "s", ours, Target(1.1),
                "`off`", theirs)]


def restore_beside_pickle(setting: Setting, host: Host) -> list[float]:
    plain = setting.scratch / "plain.pickle"
    saved_by(setting, host, f"import pickle; pickle.dump(arrays, open({str(plain)!r}, 'wb'), 5)", 1)
    first = host.value("float(arrays[0][0])")

    def restore() -> float:
        host.start("import os; os._exit(1)")
        expect(host.result().get("error_code"), "kernel_died", "the end of the kernel")
        sleep(setting.count(20, 1) / 10)
        start = perf_counter()
        host.start("float(arrays[0][0])")
        result = host.result()
        if result.get("error_code") == "restored_stale":
            result = host.execute("float(arrays[0][0])")
        seconds = perf_counter() - start
        expect(result.get("value"), first, "the restored number")
        return seconds

    def load() -> float:
        return float(subprocess.check_output([sys.executable, "-c", PLAIN_LOAD, plain]))

    return medians([restore, load], setting.count(5))


def large_state(setting: Setting) -> list[Row]:
    package("numpy")
    array_bytes = setting.count(100, 2) * MEGABYTE
    make = MAKE_ARRAYS.format(numbers=array_bytes // 8, count=ARRAYS)
    with saving_host(setting) as host:
        _, whole = saved_by(setting, host, make, ARRAYS * array_bytes)
        pauses, written = zip(*(saved_by(setting, host, "arrays[0][0] += 1", array_bytes)
                                for _ in range(setting.count(5))))
        restore, load = restore_beside_pickle(setting, host)
    return [Row("Pause to save 1 GB of arrays", "s", median(pauses), Target(0.05, strict=True)),
            Row("Written when one array of ten changed", "B", median(written), Target(0.11),
                "the first save", whole),
            Row("A new kernel with those arrays restored", "s", restore, Target(2),
                "`pickle.load`", load)]


def busy_session(setting: Setting) -> list[Row]:
    package("numpy")
    make = MAKE_ARRAYS.format(numbers=setting.count(100, 2) * MEGABYTE // 8, count=ARRAYS)

    def work(host: Host, session: str) -> float:
        host.execute(make, session)
        start = perf_counter()
        for _ in range(setting.count(300, 2)):
            host.execute(BUSY_CELL, session)
        seconds = perf_counter() - start
        # A save must not go on into the other's turn.
        host.close(session)
        return seconds

    with saving_host(setting) as saving, Host(setting) as plain:
        ours, theirs = medians([lambda: work(saving, "saving"), lambda: work(plain, "plain")],
                               setting.count(2))
    return [Row("300 busy cells that change those arrays", "s", ours, Target(1 / 0.9),
                "`off`", theirs)]


def measure(setting: Setting) -> list[Row]:
    return warm_cells(setting) + large_state(setting) + busy_session(setting)
