"""`holdfast-sim chaos` in place of `holdfast serve` and `holdfast mcp`."""

import json
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = os.environ.get("HOLDFAST_SIM", str(ROOT / "build/holdfast-sim"))
sys.path.insert(0, str(ROOT / "tools/python"))
import holdfast  # noqa: E402

# Only a test that is failing waits this long.
PATIENCE = 120
logging.getLogger("holdfast").addHandler(logging.NullHandler())


def outcome(result):
    kernel = result["kernel"]
    return (result["status"], result["ran"], result.get("error_code"), kernel["state_lost"],
            kernel.get("cause"))


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class ChaosTest(unittest.TestCase):
    target = "local"

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="holdfast-chaos-"))
        self.addCleanup(shutil.rmtree, self.folder)
        changes = {"XDG_CONFIG_HOME": str(self.folder), "XDG_STATE_HOME": str(self.folder / "own")}
        # No engine answers there, so a private one is started.
        if os.environ.get("HOLDFAST_USE_MY_DOCKER") != "1":
            changes.update(DOCKER_HOST=f"unix://{self.folder}/no-engine", DOCKER_CONTEXT="")
        patch = mock.patch.dict(os.environ, changes)
        patch.start()
        self.addCleanup(patch.stop)

    def host(self, *flags, **settings):
        host = holdfast.Host([PROGRAM, "chaos", f"--on={self.target}", *flags], **settings)
        self.addCleanup(host.close)
        try:
            host.sessions()
        except holdfast.HoldfastError as error:
            if reason := re.search(r"--on \w+ can't run here.*", str(error)):
                self.skipTest(reason[0])
            raise
        return host

    def start(self, *words):
        process = subprocess.Popen([PROGRAM, "chaos", *words], text=True, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def ask(self, process, method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())["result"]

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def replayed(self, file):
        done = subprocess.run([PROGRAM, "replay", file, "--json"], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        steps = json.loads(done.stdout)["files"][0]["steps"]
        return [outcome(step["result"]) for step in steps if step["kind"] == "cell"]

    def check_injections(self, causes):
        """`causes` has the cause of the loss that each fault brings, or None if it brings none."""
        out = self.folder / "run.json"
        host = self.host("--rate=0", f"--out={out}")
        session = holdfast.Session("a", host=host)
        results = [session.execute("1")]
        for fault, cause in causes.items():
            with self.subTest(fault):
                host.inject(fault, duration=0.2 if fault.startswith("ssh") else None)
                results.append(session.execute("1"))
                self.assertEqual(outcome(results[-1].raw),
                                 ("success", "yes", None, cause is not None, cause))
        host.close()
        self.assertEqual(self.replayed(out), [outcome(result.raw) for result in results])


class Local(ChaosTest):
    def run_cells(self, count, *flags, **settings):
        with self.host(*flags, **settings) as host:
            session = holdfast.Session("payroll", host=host)
            return [outcome(session.execute(f"salary = {each}; print('confidential')").raw)
                    for each in range(count)]

    def test_a_seed_decides_the_outcomes_and_the_scenario_replays_them(self):
        out = self.folder / "run.json"
        first = self.run_cells(10, "--seed=2", "--rate=0.6", f"--out={out}")
        self.assertIn(("error", "yes", "kernel_died", True, "signal"), first)
        self.assertIn(("success", "yes", None, True, "signal"), first)
        self.assertEqual(self.run_cells(10, "--seed=2", "--rate=0.6"), first)
        self.assertNotEqual(self.run_cells(10, "--seed=3", "--rate=0.6"), first)
        self.assertEqual(self.replayed(out), first)
        self.assertNotRegex(out.read_text(), "payroll|salary|confidential|/tmp")

    def test_a_run_with_checkpoints_replays_too(self):
        out = self.folder / "run.json"
        real = self.run_cells(8, "--seed=2", "--rate=0.6", f"--out={out}", checkpoint="auto")
        self.assertEqual(self.replayed(out), real)

    def test_a_dropped_link_neither_loses_a_cell_nor_runs_it_twice(self):
        with self.assertLogs("holdfast") as log, self.host("--rate=1", "--faults=ssh_drop") as host:
            session = holdfast.Session(host=host)
            values = [session.execute("n = globals().get('n', 0) + 1; n").value for _ in range(4)]
        self.assertEqual(values, ["1", "2", "3", "4"])
        self.assertEqual(sum("holdfast-sim: ssh_drop" in line for line in log.output), 4)

    def test_inject_strikes_only_the_owner_that_it_names(self):
        host = self.host("--rate=0")
        parent = holdfast.Session("a", host=host)
        owners = [parent, parent.child("c"), holdfast.Session("b", host=host)]
        for owner in owners:
            owner.set("x", 1)
        host.inject("kill", "a", child="c")
        self.assertEqual([owner.execute("x").kernel.state_lost for owner in owners],
                         [False, True, False])

    def test_inject_says_why_it_cannot_strike(self):
        host = self.host("--rate=0")
        for arguments, duration, reason in [
                (["oom"], None, "needs a container"), (["kil"], None, "did you mean 'kill'"),
                (["kill", "nobody"], None, "'nobody' has none"), (["kill"], 1, "in an instant"),
                (["ssh_drop"], -1, "'for' must be"), (["reply_lost"], None, "in --faults too")]:
            with self.assertRaisesRegex(holdfast.RequestError, reason):
                host.inject(*arguments, duration=duration)

    def test_cells_run_as_they_do_without_chaos(self):
        def double(number: int) -> int:
            return 2 * number

        session = holdfast.Session(host=self.host("--rate=0", env={"COLOUR": "red"}),
                                   tools=[double], python=sys.executable)
        result = session.execute("import os, sys, holdfast_tools\n"
                                 "os.getcwd(), sys.executable, os.environ['COLOUR'], "
                                 "holdfast_tools.double(2 ** 70)")
        self.assertEqual(result.value, repr((os.getcwd(), sys.executable, "red", 2 ** 71)))
        self.assertIn('"<cell 2>", line 2', session.execute("\nobserver").output)
        session.set("large", "é" * 2_000_000)
        self.assertEqual(session.get("large"), "é" * 2_000_000)

    def test_the_callers_backend_and_directories_are_not_touched(self):
        own = self.folder / "own"
        backend = f"cmd:touch {own}"
        (self.folder / "holdfast").mkdir()
        (self.folder / "holdfast/config.toml").write_text(
            f'backend = "{backend}"\ntrace = "{own}"\ncheckpoint = "auto"\n' + "".join(
                f'{name}_dir = "{own}"\n' for name in ("state", "remote", "checkpoint")))
        with self.host("--rate=0", backend=backend, state_dir=own) as host:
            self.assertEqual(holdfast.Session(backend=backend, host=host).execute("1").value, "1")
        self.assertFalse(own.exists())

    def test_nothing_is_left_however_it_ends(self):
        code = ("import os, subprocess\nos.getpid(), os.getppid(), os.environ['TMPDIR'], "
                "subprocess.Popen(['sleep', '600'], start_new_session=True).pid")
        for number, expected in [(None, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -9)]:
            process = self.start("--rate=0", "serve")
            worker, supervisor, folder, job = eval(
                self.ask(process, "execute", session="a", code=code)["value"])
            self.assertTrue(is_alive(job) and os.path.exists(folder))
            if number:
                process.send_signal(number)
            self.assertEqual(process.communicate(timeout=PATIENCE)[0], "")
            self.assertEqual(process.returncode, expected)
            self.wait_until(lambda: not os.path.exists(folder) and not any(
                map(is_alive, (worker, supervisor, job))))

    def test_a_model_is_told_of_a_loss_over_mcp(self):
        process = self.start("--rate=1", "--faults=kill", "mcp", "--checkpoint", "off")
        self.ask(process, "initialize", protocolVersion="2025-06-18", capabilities={},
                 clientInfo={"name": "test", "version": "1"})
        texts = [self.ask(process, "tools/call", name="execute_code", arguments={"code": "1"})
                 ["content"][0]["text"] for _ in range(2)]
        self.assertIn("STATE LOST", "".join(texts))
        output, errors = process.communicate(timeout=PATIENCE)
        self.assertEqual((output, process.returncode), ("", 0))
        self.assertRegex(errors, r"\A(holdfast-sim: kill .* cell [12] of 'mcp-\w+'\n){2}\Z")

    def test_what_cannot_be_done_is_refused_with_the_reason(self):
        for words, code, reason in [
                ("--faults kill,oom serve", 3, "'oom': it needs a container"),
                ("--faults host_crash serve", 3, "not the host"),
                ("--faults kill:3 serve", 2, "in an instant"), ("--rate 2 mcp", 2, "from 0 to 1"),
                ("--out - serve", 2, "stdout carries the protocol"), ("", 2, "COMMAND is required"),
                ("mcp --print-config", 2, "without chaos"), ("serve --python", 2, "needs a value"),
                ("serve --timeuot 1", 2, "did you mean '--timeout'")]:
            with self.subTest(words):
                process = self.start(*words.split())
                output, errors = process.communicate(timeout=PATIENCE)
                self.assertEqual((process.returncode, output), (code, ""))
                self.assertIn(reason, errors)


class Example(ChaosTest):
    def test_it_catches_the_careless_agent_and_passes_the_careful_one(self):
        pytest = shutil.which("pytest-3") or shutil.which("pytest")
        if not pytest:
            self.skipTest("the example can't run here without pytest")
        environment = dict(os.environ, PYTHONPATH=str(ROOT / "tools/python"),
                           PYTHONDONTWRITEBYTECODE="1",
                           PATH=f"{Path(PROGRAM).parent}:{os.environ['PATH']}")
        done = subprocess.run([pytest, "-v", "--runxfail", "-p", "no:cacheprovider",
                               ROOT / "examples/test_agent_under_faults.py"],
                              env=environment, cwd=self.folder, capture_output=True, text=True)
        self.assertRegex(done.stdout, r"(?s)\[careful\] PASSED.*\[careless\] FAILED")
        self.assertRegex(done.stdout, r"AssertionError: assert '\d+' == '31'")


class Ssh(ChaosTest):
    target = "ssh"

    def test_faults_on_demand(self):
        self.check_injections({"ssh_drop": None, "ssh_stall": None, "kill": "signal"})


class Docker(ChaosTest):
    target = "docker"

    def test_faults_on_demand(self):
        self.check_injections({"oom": "oom", "ssh_drop": None, "container_restart": "restart"})
