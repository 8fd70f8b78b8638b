"""A copy of the source with mutants in it, and the programs that hunt them."""
from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .mutant import Mutant, with_switches

HUNT = "holdfast-hunt"
UNIT_TESTS = "unit_tests"
# A mutant may loop or allocate without end. Processor time is what counts, since the machine may
# be busy; the wall limit is only for a process that blocks.
MEMORY_KIB = 2 << 20
UNIT_TEST_SECONDS = 5
WALL_SECONDS = 1800


@dataclass(frozen=True)
class Catch:
    #: A check, a test, `crash` or `hang`.
    by: str
    #: The scenario file or the seed.
    where: str = ""
    steps: str = ""


def breakdown(done: subprocess.CompletedProcess[str]) -> Catch:
    out_of_time = -done.returncode in (signal.SIGPROF, signal.SIGXCPU, signal.SIGKILL)
    return Catch("hang" if out_of_time else "crash")


class Scratch:
    def __init__(self, root: Path, path: Path, mutants: Sequence[Mutant], others: set[str]) -> None:
        """`others` are files that will be changed later."""
        self.path = path
        shutil.copytree(root, path, ignore=shutil.ignore_patterns("build*", ".git"))
        files = sorted({mutant.file for mutant in mutants})
        for file in files:
            (path / file).write_text(with_switches(
                (root / file).read_text(), (mutant for mutant in mutants if mutant.file == file)))
        # Mutants draw warnings. Only these files get other flags, so ccache has all the rest.
        with (path / "CMakeLists.txt").open("a") as lists:
            for file in files + sorted(others):
                lists.write(f"set_source_files_properties({file} DIRECTORY {file.split('/')[0]}"
                            ' PROPERTIES COMPILE_OPTIONS "-w;-O1")\n')
        self._quietly("cmake", "-S", ".", "-B", "build", "-G", "Ninja")
        self._scenarios = sorted(str(file.relative_to(path))
                                 for file in path.glob("scenarios/**/*.json"))
        self._suites = sorted({suite for file in path.glob("tests/unit/machines/**/*.cpp")
                               for suite in re.findall(r"^TEST\w*\((\w+)", file.read_text(), re.M)})

    def _quietly(self, *command: str) -> None:
        # With relative paths, ccache can reuse what the checkout or an earlier copy compiled.
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True,
                              env=dict(os.environ, CCACHE_BASEDIR=str(self.path)))
        if done.returncode:
            sys.exit(done.stdout + done.stderr)

    def build(self, jobs: int, *targets: str) -> None:
        self._quietly("ninja", "-C", "build", "-j", str(jobs), *targets)

    def _run(self, mutant: Mutant | None, seconds: int,
             *command: str) -> subprocess.CompletedProcess[str]:
        environment = {name: value for name, value in os.environ.items()
                       if name not in ("HOLDFAST_MUTANT", "RC_PARAMS")}
        if mutant:
            environment["HOLDFAST_MUTANT"] = mutant.id
        limits = f'ulimit -c 0; ulimit -v {MEMORY_KIB}; ulimit -t {seconds}; exec "$@"'
        try:
            return subprocess.run(["sh", "-c", limits, "sh", *command], cwd=self.path, text=True,
                                  errors="replace", capture_output=True, env=environment,
                                  timeout=WALL_SECONDS)
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, -signal.SIGKILL, "", "")

    def simulate(self, mutant: Mutant | None, seeds: int, *, first: int = 1, files: bool = False,
                 shrink: bool = False) -> Catch | None:
        done = self._run(mutant, WALL_SECONDS, f"build/{HUNT}", *["--shrink"] * shrink, str(first),
                         str(seeds), *self._scenarios * files)
        if done.returncode == 1 and done.stdout:
            return Catch(*done.stdout.strip().split("\t"))
        return breakdown(done) if done.returncode else None

    def test(self, mutant: Mutant | None) -> Catch | None:
        """Runs the unit tests of the machines. The others never reach a mutant."""
        done = self._run(mutant, UNIT_TEST_SECONDS, f"build/tests/{UNIT_TESTS}",
                         "--gtest_fail_fast", "--gtest_brief",
                         "--gtest_filter=" + ":".join(f"{suite}.*" for suite in self._suites) + ":")
        if failed := re.search(r"\[  FAILED  \] (\w+\.\w+)", done.stdout):
            return Catch(failed[1])
        return breakdown(done) if done.returncode else None
