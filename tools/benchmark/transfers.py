"""Uploads and downloads, beside `scp`."""
from __future__ import annotations

import filecmp
import os
import shutil
import subprocess
import sys
from pathlib import Path
from time import perf_counter
from typing import Callable

from .memory import MEGABYTE, descendants
from .report import Row, Target
from .rigs import rig
from .serve import SESSION, Host
from .setting import Sampler, Setting, Skipped, expect, medians

HUGE_BYTES = 5000 * MEGABYTE


def random_file(path: Path, megabytes: int) -> Path:
    with path.open("wb") as file:
        for _ in range(megabytes):
            file.write(os.urandom(MEGABYTE))
    return path


def small_files(folder: Path, count: int) -> Path:
    for number in range(count):
        path = folder / str(number // 100) / f"{number}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(2000))
    return folder


def same_content(source: Path, copy: Path) -> bool:
    if source.is_file():
        return filecmp.cmp(source, copy, shallow=False)
    return all(same_content(path, copy / path.name) for path in source.iterdir())


def copying(command: list[str], source: Path, copy: Path) -> Sampler:
    def sample() -> float:
        start = perf_counter()
        done = subprocess.run(command, capture_output=True, text=True,
                              env={**os.environ, "HOLDFAST_KEEP_SSH": "0"})
        seconds = perf_counter() - start
        expect(done.returncode, 0, f"the exit code of {command[0]}, which said {done.stderr!r}")
        expect(same_content(source, copy), True, "whether the copy equals its source")
        if copy.is_dir():
            shutil.rmtree(copy)
        else:
            copy.unlink()
        return seconds

    return sample


def beside_scp(setting: Setting, kind: str, what: str, make: Callable[[Path], Path],
               limit: float) -> list[Row]:
    """Each side is a command that logs in anew. The kernel is already running."""
    source, copy = make(setting.scratch / "source"), setting.scratch / "copy"
    rows = []
    with rig(setting, kind) as way:
        flags = ["--backend=" + way["backend"], "--ssh-config=" + way["ssh_config"]]
        far = way["backend"].removeprefix("ssh://") + ":"
        with Host(setting, *flags) as host:
            host.execute("pass")
            for verb, ends in (("upload", [str(source), far + str(copy)]),
                               ("download", [far + str(source), str(copy)])):
                ours, theirs = medians([
                    copying([str(setting.programs / "holdfast"), verb, *flags,
                             f"--state-dir={setting.scratch}/state", f"--python={sys.executable}",
                             f"--session={SESSION}", str(source), str(copy)], source, copy),
                    copying(["scp", "-qrpF", way["ssh_config"], *ends], source, copy)],
                    setting.count(3))
                rows.append(Row(f"{verb.title()} {what}", "s", ours, Target(limit), "scp", theirs))
    return rows


def on_loopback(setting: Setting) -> list[Row]:
    size = setting.count(500)
    return beside_scp(setting, "ssh", f"{size} MB, ssh on loopback",
                      lambda path: random_file(path, size), 2)


def on_slow_link(setting: Setting) -> list[Row]:
    size = setting.count(40)
    return beside_scp(setting, "slow-ssh", f"{size} MB, ssh at 10 MB/s",
                      lambda path: random_file(path, size), 1.15)


def many_files(setting: Setting) -> list[Row]:
    count = setting.count(2000, 10)
    return beside_scp(setting, "ssh", f"{count:,} files of 2 kB, ssh on loopback",
                      lambda path: small_files(path, count), 1)


def peak_bytes(pids: list[int]) -> int:
    tables = [Path(f"/proc/{pid}/status").read_text().split() for pid in pids]
    return sum(1024 * int(words[words.index("VmHWM:") + 1]) for words in tables)


def huge_file(setting: Setting) -> list[Row]:
    size = setting.count(HUGE_BYTES, MEGABYTE)
    if shutil.disk_usage(setting.scratch).free < 2 * size:
        raise Skipped(f"the temporary directory has no room for {size // MEGABYTE} MB")
    source, copy = setting.scratch / "source", setting.scratch / "copy"
    with source.open("wb") as file:
        file.truncate(size)
    with Host(setting) as host:
        host.execute("pass")
        for method in ("upload", "download"):
            host.send(method, {"session": SESSION, "from": str(source), "to": str(copy)})
            expect((host.result()["bytes"], copy.stat().st_size), (size, size), "the copy's size")
            copy.unlink()
        what = f"Peak memory (RSS) for {size // MEGABYTE:,} MB each way, local: "
        return [Row(what + "host", "B", peak_bytes([host.process.pid]), None),
                Row(what + "kernel", "B", peak_bytes(descendants(host.process.pid)), None)]
