"""The measurements of time."""
from __future__ import annotations

import itertools
import json
import os
import signal
import subprocess
import sys
from time import perf_counter, sleep
from typing import Callable, Iterator

from .peers import Execnet, Ipykernel, package, piped
from .report import Row, Target
from .rigs import rig
from .serve import Host
from .setting import Sampler, Setting, expect, medians

CELL = "x += 1; x"
TOOLS = [{"name": "successor", "description": "Adds one.", "parameters": {
    "type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]}}]
TIMED_CALLS = """
from time import perf_counter
from holdfast_tools import successor
times = []
for number in range({count}):
    start = perf_counter()
    answer = successor(number)
    times.append(perf_counter() - start)
    assert answer == number + 1
times
"""
WAITING = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"
# Long enough for a new process to have finished starting and gone to sleep.
SETTLE_SECONDS = 0.2
LINE = "the quick brown fox jumps over the lazy dog, 0123456789; ".ljust(99, ".")
LINES = 100_000
PRINTS = {"at once": "print(text, end='')", "as 100,000 lines": "for line in lines: print(line)"}


def cells(run: Callable[[str], str | None]) -> Sampler:
    """Each answer depends on all the cells before it."""
    run("x = 0")
    counts = itertools.count(1)

    def sample() -> float:
        start = perf_counter()
        value = run(CELL)
        seconds = perf_counter() - start
        expect(value, str(next(counts)), "the cell's value")
        return seconds

    return sample


def echoes(cat: tuple[int, int, int]) -> Sampler:
    _, there, back = cat
    line = CELL.encode() + b"\n"

    def sample() -> float:
        start = perf_counter()
        os.write(there, line)
        answer = os.read(back, 4096)
        seconds = perf_counter() - start
        expect(answer, line, "the echo")
        return seconds

    return sample


def warm_medians(setting: Setting, *samplers: Sampler) -> list[float]:
    return medians(list(samplers), setting.count(40), setting.count(50, 5))


def warm_local(setting: Setting) -> list[Row]:
    with Host(setting) as host, Ipykernel(setting) as ipykernel, Execnet() as execnet:
        ours, theirs, bare = warm_medians(
            setting, cells(host.value), cells(ipykernel.value), cells(execnet.value))
    return [Row("Warm cell, local", "s", ours, Target(1 / 20), "ipykernel", theirs),
            Row("Warm cell, local", "s", ours, None, "execnet", bare)]


def warm_ssh(setting: Setting) -> list[Row]:
    package("execnet")
    with rig(setting, "ssh") as way:
        config, name = way["ssh_config"], way["backend"].removeprefix("ssh://")
        with (Host(setting, "--backend=" + way["backend"], "--ssh-config=" + config) as host,
              Execnet(f"ssh={name}//ssh_config={config}") as execnet,
              piped("ssh", "-F", config, name, "cat") as cat):
            ours, theirs, echo = warm_medians(
                setting, cells(host.value), cells(execnet.value), echoes(cat))
    return [Row("Warm cell, ssh", "s", ours, Target(1.5), "execnet", theirs),
            Row("Warm cell, ssh", "s", ours, None, "echo", echo)]


def warm_docker(setting: Setting) -> list[Row]:
    with rig(setting, "docker") as way:
        engine = {"DOCKER_HOST": way["docker_host"], "DOCKER_CONTEXT": ""}
        name = way["backend"].removeprefix("docker://")
        with (Host(setting, "--backend=" + way["backend"], environment=engine) as host,
              piped("docker", "exec", "-i", name, "cat", environment=engine) as cat):
            ours, echo = warm_medians(setting, cells(host.value), echoes(cat))
    return [Row("Warm cell, `docker exec`", "s", ours, Target(3), "echo", echo)]


def cold_start(setting: Setting) -> list[Row]:
    package("execnet")

    def first_result(begin: Callable[[], Host | Execnet]) -> float:
        start = perf_counter()
        with begin() as kernel:
            value = kernel.value("x = 6 * 7; x")
            seconds = perf_counter() - start
        expect(value, "42", "the first value")
        # What was closed is still exiting.
        sleep(SETTLE_SECONDS / 4)
        return seconds

    # Only `local` is sent bytecode, so `cmd:env` shows what compiling the runner costs.
    ours, from_source, theirs = medians(
        [lambda: first_result(lambda: Host(setting)),
         lambda: first_result(lambda: Host(setting, "--backend=cmd:env")),
         lambda: first_result(Execnet)], setting.count(40))
    return [Row("Host start to first result, local", "s", ours, Target(1.25), "execnet", theirs),
            Row("The same, compiling the runner", "s", from_source, None, "execnet", theirs)]


def tool_call(setting: Setting) -> list[Row]:
    run = setting.count(50, 5)

    def call_times(host: Host) -> Iterator[float]:
        while True:
            result = host.execute(TIMED_CALLS.format(count=run), tools=TOOLS)
            expect(result["tool_calls_made"], run, "the count of tool calls")
            yield from json.loads(result["value"])

    # Two kernels, since one that has had tools does a little more for every cell.
    with Host(setting) as host:
        plain = cells(lambda code: host.execute(code, "plain").get("value"))
        call, cell = medians([call_times(host).__next__, plain], setting.count(40), run)
    return [Row("One tool call from a cell", "s", call, Target(1), "warm cell", cell)]


def death(setting: Setting) -> list[Row]:
    def report(host: Host) -> float:
        host.start(WAITING, stream=True)
        printed = ""
        while not printed.endswith("\n"):
            message = next(host.messages())
            expect(message.get("result"), None, "the result before the kill")
            printed += message["params"]["text"]
        sleep(SETTLE_SECONDS)
        start = perf_counter()
        os.kill(int(printed), signal.SIGKILL)
        result = host.result()
        seconds = perf_counter() - start
        expect((result.get("error_code"), result["kernel"].get("cause")),
               ("kernel_died", "signal"), "the report")
        return seconds

    def waitpid() -> float:
        with subprocess.Popen([sys.executable, "-c", WAITING], stdout=subprocess.PIPE) as child:
            assert child.stdout
            child.stdout.readline()
            sleep(SETTLE_SECONDS)
            start = perf_counter()
            os.kill(child.pid, signal.SIGKILL)
            code = child.wait()
            seconds = perf_counter() - start
        expect(code, -signal.SIGKILL, "the child's status")
        return seconds

    with Host(setting) as host:
        ours, theirs = medians([lambda: report(host), waitpid], setting.count(25))
    return [Row("Death in mid-cell to the report", "s", ours, Target(10), "`waitpid`", theirs)]


def printing(setting: Setting) -> list[Row]:
    text = (LINE + "\n") * LINES

    def through_holdfast(host: Host, code: str) -> float:
        host.streamed.clear()
        start = perf_counter()
        result = host.execute(code, stream=True)
        seconds = perf_counter() - start
        # The middle of so long a text is dropped.
        streamed = "".join(host.streamed)
        expect(result["stdout_bytes_total"], len(text), "the count of bytes")
        expect(streamed[:3_900_000], text[:3_900_000], "the start of the text")
        expect(streamed[-900_000:], text[-900_000:], "the end of the text")
        return seconds

    def through_ipykernel(ipykernel: Ipykernel, code: str) -> float:
        ipykernel.printed.clear()
        start = perf_counter()
        ipykernel.value(code)
        seconds = perf_counter() - start
        expect("".join(ipykernel.printed), text, "ipykernel's text")
        return seconds

    rows = []
    with Host(setting) as host, Ipykernel(setting) as ipykernel:
        for run in (host.value, ipykernel.value):
            run(f"lines = [{LINE!r}] * {LINES}; text = '\\n'.join(lines) + '\\n'")
        for how, code in PRINTS.items():
            ours, theirs = medians([lambda: through_holdfast(host, code),
                                    lambda: through_ipykernel(ipykernel, code)], setting.count(11))
            rows.append(Row(f"Printing 10 MB {how}", "s", ours, Target(1, strict=True),
                            "ipykernel", theirs))
    return rows
