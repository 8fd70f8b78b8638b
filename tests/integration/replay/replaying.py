"""Runs holdfast-sim, and finds what it has started. `HOLDFAST_SIM` names the program."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = os.environ.get("HOLDFAST_SIM", str(ROOT / "build/holdfast-sim"))
# Only a test that is failing waits this long.
PATIENCE = 300


def cell(*actions, session="a", **rest):
    step = {key: rest.pop(key) for key in ("during", "expect") if key in rest}
    return {"cell": {"session": session, "do": list(actions), **rest}, **step}


def stories(*names):
    return [ROOT / "scenarios" / f"{name}.json" for name in names]


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(0.05)


def processes():
    """The command line and the environment of each."""
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            yield [(folder / name).read_text(errors="replace") for name in ("cmdline", "environ")]
        except OSError:
            pass


class ReplayTest(unittest.TestCase):
    target = "local"

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="holdfast-replay-"))
        self.addCleanup(shutil.rmtree, self.folder)
        self.environment = dict(os.environ, HOLDFAST_TEST_FOLDER=str(self.folder))
        # No engine answers there, so a private one is started.
        if os.environ.get("HOLDFAST_USE_MY_DOCKER") != "1":
            self.environment.pop("DOCKER_CONTEXT", None)
            self.environment["DOCKER_HOST"] = f"unix://{self.folder}/no-engine"

    def scenario(self, *steps, **settings):
        path = self.folder / f"scenario{len(os.listdir(self.folder))}.json"
        path.write_text(json.dumps({"format": 2, "settings": settings, "steps": steps}))
        return path

    def start(self, *arguments, program=PROGRAM, **changes):
        process = subprocess.Popen(
            [program, *map(str, arguments)], cwd=self.folder, env={**self.environment, **changes},
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, code):
        output, errors = process.communicate(timeout=PATIENCE)
        required = self.target == "local" or (
            self.target == "ssh" and os.environ.get("HOLDFAST_REQUIRE_SSH") == "1")
        if "can't run here" in errors and not required:
            self.skipTest(errors.strip())
        self.assertEqual(process.returncode, code, output + errors)
        return output, errors

    def replay(self, *arguments, code=0, **changes):
        return self.finish(self.start("replay", *arguments, "--on", self.target, **changes), code)

    def report(self, *arguments, code=0):
        return json.loads(self.replay(*arguments, "--json", code=code)[0])

    def start_long_cell(self):
        """Returns the process once the cell runs, and the directories of its rigs."""
        process = self.start("replay", self.scenario(cell({"sleep": 290})), "--on", self.target)
        rigs = set()

        def is_running():
            if process.poll() is not None:
                self.finish(process, "none yet")
            for command, environment in processes():
                if f"HOLDFAST_TEST_FOLDER={self.folder}\0" in environment:
                    rigs.update(re.findall(r"/tmp/holdfast\.rig\.\w{6}", command))
            return any(int(state.read_text()[:20] or 0) for rig in rigs for state in
                       Path(rig).glob(f"far/*/kernels/holdfast-{'?' * 16}/state"))

        wait_until(is_running, "the cell runs")
        return process, rigs

    def remains(self, rigs):
        return [rig for rig in rigs if os.path.exists(rig)] + [
            command for command, _ in processes() if any(rig in command for rig in rigs)]
