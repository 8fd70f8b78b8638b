"""What a cell costs at an agent's pace: after a pause, from a new process, and far away."""
from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter, sleep
from typing import Callable, Iterator

from .latency import cells, echoes
from .peers import Execnet, package, piped
from .report import Row, Target
from .rigs import rig
from .serve import SESSION, Host
from .setting import Setting, expect, medians

# That of the rig `far-ssh`.
ROUND_TRIP_SECONDS = 0.1
SHORT_PAUSE = 3
LONG_PAUSES = (130, 65)
Run = Callable[[str], "str | None"]


class Lane:
    """A kernel on a connection of its own, so that nothing else ends its pause."""

    def __init__(self, begin: Callable[[], Run]) -> None:
        start = perf_counter()
        self.sample = cells(begin())
        self.quiet_since = perf_counter()
        self.first_cell = self.quiet_since - start

    def after(self, pause: float) -> float:
        sleep(max(0, self.quiet_since + pause - perf_counter()))
        seconds = self.sample()
        self.quiet_since = perf_counter()
        return seconds


def apart(setting: Setting) -> Setting:
    """With a state directory that no other host has."""
    return replace(setting, scratch=Path(tempfile.mkdtemp(dir=setting.scratch)))


@contextmanager
def new_processes(setting: Setting, flags: list[str]) -> Iterator[Run]:
    """Runs each cell with a `holdfast exec` of its own."""
    def holdfast(verb: str, *words: str) -> str:
        done = subprocess.run(
            [str(setting.programs / "holdfast"), verb, f"--state-dir={setting.scratch}/state",
             f"--session={SESSION}", *words], capture_output=True, text=True,
            env={**os.environ, "XDG_CONFIG_HOME": str(setting.scratch), "HOLDFAST_KEEP_SSH": "1"})
        expect(done.returncode, 0, f"the exit code of {verb}, which said {done.stderr!r}")
        return done.stdout.strip()

    try:
        yield lambda code: holdfast("exec", *flags, f"--python={sys.executable}", code)
    finally:
        holdfast("close")


def in_trips(what: str, ours: float, target: Target, theirs: float) -> Row:
    return Row(what + ", ssh with 50 ms each way", "trips", ours / ROUND_TRIP_SECONDS, target,
               "execnet", theirs / ROUND_TRIP_SECONDS)


def pause_row(pause: int, pairs: list[tuple[Lane, Lane]]) -> Row:
    times = [(ours.after(pause), theirs.after(pause)) for ours, theirs in pairs]
    ours, theirs = (median(pair[side] for pair in times) for side in (0, 1))
    return in_trips(f"A cell after {pause} s", ours, Target(1.2, on_figure=True), theirs)


def over_ssh(setting: Setting) -> list[Row]:
    package("execnet")
    with rig(setting, "far-ssh") as way, ExitStack() as stack:
        config, name = way["ssh_config"], way["backend"].removeprefix("ssh://")
        flags = ["--backend=" + way["backend"], "--ssh-config=" + config]

        def new_pair() -> tuple[Lane, Lane]:
            own = apart(setting)
            return (Lane(lambda: stack.enter_context(Host(own, *flags)).value),
                    Lane(lambda: stack.enter_context(
                        Execnet(f"ssh={name}//ssh_config={config}")).value))

        # The long pauses begin first, and all else is measured while they last.
        waiting = {pause: [new_pair() for _ in range(3)]
                   for pause in (() if setting.quick else LONG_PAUSES)}
        busy = new_pair()
        pairs = [busy, *(pair for some in waiting.values() for pair in some)]
        first, their_first = (median(lane.first_cell for lane in side) for side in zip(*pairs))
        ours, theirs = medians([lane.sample for lane in busy], setting.count(15))
        for lane in busy:
            lane.after(0)
        rows = [in_trips("A cell straight after another", ours, Target(1.05, on_figure=True),
                         theirs),
                pause_row(SHORT_PAUSE, [busy] * setting.count(5))]
        with new_processes(apart(setting), flags) as run:
            [repeated] = medians([cells(run)], setting.count(15))
        rows += [pause_row(pause, waiting[pause]) for pause in sorted(waiting)]
    # A new process has no gateway, so execnet's part is again a login and a cell.
    return [*rows,
            in_trips("A repeated `holdfast exec`", repeated, Target(3.5, on_figure=True),
                     their_first),
            in_trips("The first cell", first, Target(1), their_first)]


def over_docker(setting: Setting) -> list[Row]:
    with rig(setting, "docker") as way, ExitStack() as stack:
        engine = {"DOCKER_HOST": way["docker_host"], "DOCKER_CONTEXT": ""}
        name = way["backend"].removeprefix("docker://")

        def new_lane() -> Lane:
            return Lane(lambda: stack.enter_context(
                Host(apart(setting), "--backend=" + way["backend"], environment=engine)).value)

        def open_command() -> float:
            start = perf_counter()
            with piped("docker", "exec", "-i", name, "cat", environment=engine) as cat:
                echoes(cat)()
                return perf_counter() - start

        waiting = {pause: [new_lane() for _ in range(3)]
                   for pause in (() if setting.quick else LONG_PAUSES)}
        [opening] = medians([open_command], setting.count(15))
        waiting[SHORT_PAUSE] = [new_lane()] * setting.count(5)
        times = {pause: [lane.after(pause) for lane in waiting[pause]] for pause in sorted(waiting)}
    return [Row(f"A cell after {pause} s, Docker", "s", median(taken), Target(0.1),
                "opening a command", opening) for pause, taken in times.items()]
