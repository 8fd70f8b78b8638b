"""Many sessions started at once, each on a machine that Holdfast makes, and then closed."""
from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Callable

from .report import Row, Target
from .rigs import rig
from .serve import Host, Json
from .setting import Setting, Skipped, WrongAnswer, expect

WITH_CLUSTER = Path(__file__).resolve().parents[2] / "faults/rigs/with_cluster"
NO_CLUSTER_HERE = 77
# Fifty starts share the machine's few cores with the cluster itself.
PATIENCE_SECONDS = 600
# How long after the last close a machine may still be listed.
CLEAN_UP_SECONDS = 30
FIRST_CELL = "import os; x = '{session}'; os.uname().nodename, os.getenv('SLURM_JOB_ID')"

# Names all that the backend has: machines, and the stores of their checkpoints.
Listing = Callable[[], list[str]]


def words_of(*argv: str, **environment: str) -> list[str]:
    return subprocess.check_output(argv, text=True, env={**os.environ, **environment}).split()


def all_at_once(host: Host, method: str, requests: list[Json]) -> tuple[list[Json], list[float]]:
    """The results in the order of the requests, and how long after the first request each came."""
    start, first = time.monotonic(), host.requests + 1
    for params in requests:
        host.send(method, params)
    results: dict[int, Json] = {}
    seconds: list[float] = []
    for message in host.messages():
        expect(message.get("error"), None, "the JSON-RPC error")
        results[message["id"] - first] = message["result"]
        seconds.append(time.monotonic() - start)
        if len(results) == len(requests):
            return [results[place] for place in range(len(requests))], seconds
    raise WrongAnswer("holdfast serve ended without an answer")


def run_in_each(host: Host, sessions: list[str], code: str) -> tuple[list[str], list[float]]:
    results, seconds = all_at_once(host, "execute", [
        {"session": session, "code": code.format(session=session)} for session in sessions])
    for result in results:
        expect((result["status"], result.get("error"), result["kernel"]["mode"]),
               ("success", None, "session"), "a cell's outcome")
    return [result["value"] for result in results], seconds


def left_after_a_while(listing: Listing) -> list[str]:
    deadline = time.monotonic() + CLEAN_UP_SECONDS
    while (left := listing()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return left


def start_and_close(setting: Setting, backend: str, listing: Listing, *flags: str,
                    **environment: str) -> list[Row]:
    sessions = [f"s{number}" for number in range(setting.count(50, 2))]
    with Host(setting, f"--backend={backend}", *flags,
              f"--connect-timeout={PATIENCE_SECONDS}", f"--timeout={PATIENCE_SECONDS}",
              environment=environment) as host:
        host.sessions.update(sessions)
        machines, starts = run_in_each(host, sessions, FIRST_CELL)
        expect(len(set(machines)), len(sessions), "the number of different machines")
        expect(len(listing()) >= len(sessions), True, "whether the listing shows them all")
        values, warm = run_in_each(host, sessions, "x")
        expect(values, list(map(repr, sessions)), "each session's x")
        closed, closes = all_at_once(host, "close", [{"session": name} for name in sessions])
        expect(closed, [{"closed": 1}] * len(sessions), "what was closed")
        host.sessions.clear()
    left_at_once = len(listing())
    expect(left_after_a_while(listing), [], "what is left after the close")
    what = f"{len(sessions)} sessions at once on {backend.partition('//')[0]}//"
    return [Row(what + ", first result", "s", starts[0], None),
            Row(what + ", median result", "s", median(starts), None),
            Row(what + ", last result", "s", starts[-1], None),
            Row(what + ", a second cell in all", "s", warm[-1], None),
            Row(what + ", closing all", "s", closes[-1], None),
            Row(what + ", still listed when the last close returns", "", left_at_once, Target(0))]


def under_cluster(setting: Setting, kind: str, name: str) -> list[Row]:
    """Only a process in the cluster's namespaces can reach it, so another of us measures there."""
    with subprocess.Popen([WITH_CLUSTER, kind, sys.executable, "-B", "-m", "benchmark", "--json",
                           f"--programs={setting.programs}", *["--quick"] * setting.quick, name],
                          stdout=subprocess.PIPE, text=True) as process:
        try:
            output = process.communicate()[0]
        finally:
            process.terminate()
    if process.returncode == NO_CLUSTER_HERE:
        raise Skipped(output.strip().removeprefix("skipped: "))
    expect(process.returncode, 0, "the exit code under with_cluster")
    return [Row(row["what"], row["unit"], row["ours"],
                None if row["target"] is None else Target(row["target"]))
            for row in json.loads(output)["rows"]]


def on_kubernetes(setting: Setting) -> list[Row]:
    if os.environ.get("HOLDFAST_TEST_CLUSTER") != "k8s":
        return under_cluster(setting, "k8s", "k8s-run")
    return start_and_close(
        setting, "k8s-run://default/" + os.environ["HOLDFAST_TEST_IMAGE"],
        lambda: words_of("kubectl", "get", "pods,persistentvolumeclaims", "--output=name")
        + words_of("ctr", "--namespace=k8s.io", "tasks", "list", "--quiet"), "--python=python3")


def on_slurm(setting: Setting) -> list[Row]:
    if os.environ.get("HOLDFAST_TEST_CLUSTER") != "slurm":
        return under_cluster(setting, "slurm", "slurm")
    return start_and_close(
        setting, "slurm://",
        lambda: words_of("squeue", "--noheader", "--format=%i")
        + [path.name for path in setting.scratch.glob("holdfast/slurm/*")]
        + [path.name for path in setting.scratch.glob("holdfast-" + "?" * 16)],
        XDG_STATE_HOME=str(setting.scratch))


def on_docker(setting: Setting) -> list[Row]:
    with rig(setting, "docker") as way_in:
        engine = {"DOCKER_HOST": way_in["docker_host"], "DOCKER_CONTEXT": ""}
        image, = words_of("docker", "inspect", "--format={{.Config.Image}}",
                          way_in["backend"].removeprefix("docker://"), **engine)

        def everything() -> set[str]:
            return {*words_of("docker", "ps", "-aq", f"--filter=ancestor={image}", **engine),
                    *words_of("docker", "volume", "ls", "-q", "--filter=name=holdfast", **engine)}

        before = everything()
        return start_and_close(setting, "docker-run://" + image,
                               lambda: sorted(everything() - before), "--machine-arg=--memory=128m",
                               **engine)
