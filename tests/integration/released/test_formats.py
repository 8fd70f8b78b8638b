"""What version 0.1.0 wrote still opens whole, and means what it did."""

import base64
import json
import shutil
from pathlib import Path

from sim_harness import SimTest

SAMPLES = Path(__file__).resolve().parent / "0.1.0"
BACKEND = "cmd:enter-box"


def outcome(result):
    kernel = result.get("kernel", {})
    return (result.get("status"), result.get("ran"), result.get("error_code"),
            kernel.get("reused"), kernel.get("state_lost"), kernel.get("cause"))


def judgement(played):
    return (played["verdict"], [each["promise"] for each in played["violations"]],
            [outcome(step["result"]) for step in played["steps"] if "result" in step])


class ScenarioFiles(SimTest):
    def setUp(self):
        super().setUp()
        report = json.loads((SAMPLES / "verdicts.json").read_text())
        self.released = {SAMPLES / "scenarios" / played["file"]: judgement(played)
                         for played in report["files"]}
        self.assertEqual(set(self.released), set((SAMPLES / "scenarios").iterdir()))

    def judge(self, file):
        report = json.loads(self.sim("replay", "--json", file, code=None).stdout)
        return judgement(report["files"][0])

    def test_each_keeps_its_verdict_and_its_outcomes(self):
        for file, released in self.released.items():
            with self.subTest(file.name):
                self.assertEqual(self.judge(file), released)

    def test_each_would_play_differently_under_the_new_defaults(self):
        for file, released in self.released.items():
            with self.subTest(file.name):
                relabelled = self.write(json.dumps({**json.loads(file.read_text()), "format": 2}))
                self.assertNotEqual(self.judge(relabelled), released)

    def test_one_that_is_written_again_names_the_old_default_that_it_needs(self):
        shrunk = json.loads(self.sim("shrink", SAMPLES / "scenarios/shrunk_failure.json").stdout)
        self.assertEqual((shrunk["format"], shrunk["settings"]), (3, {"on_unreachable": "abandon"}))


class Trace(SimTest):
    def test_it_imports_with_the_old_defaults_and_all_its_outcomes(self):
        done = self.sim("import", SAMPLES / "state")
        self.assertIn("reproduces 6 of 6 ", done.stderr)
        imported = json.loads(done.stdout)
        self.assert_has(imported["settings"], on_unreachable="abandon", interrupt_grace=2)
        released = json.loads((SAMPLES / "scenarios/imported.json").read_text())
        self.assertEqual([step["observed"] for step in imported["steps"] if "observed" in step],
                         [step["observed"] for step in released["steps"] if "observed" in step])

    def test_its_timeline_holds_every_event(self):
        page = self.sim("timeline", SAMPLES / "state").stdout
        lines = (SAMPLES / "state/traces/trace.jsonl").read_text().splitlines()
        self.assertEqual(page.count('"event":"'), len(lines) - 1)


class StateDirectory(SimTest):
    """Its kernels are long gone. The backend is a script that keeps a copy of what it is sent."""

    def setUp(self):
        super().setUp()
        shutil.copytree(SAMPLES / "state", self.state)
        self.sent = self.root / "sent"
        script = self.home / "enter-box"
        script.write_text(f"#!/bin/sh\ntee -a '{self.sent}' | \"$@\"\n")
        script.chmod(0o700)
        self.env["PATH"] = f"{self.home}:{self.env['PATH']}"

    def execute(self, session):
        return self.exec_json("1 + 1", "--backend", BACKEND, "--wire", "files",
                              "--session", session)

    def sessions(self):
        listing = json.loads(self.holdfast("sessions", "--json").stdout)
        return {entry["session"]: entry for entry in listing["sessions"]}

    def openings(self):
        """The `open` document of each command so far."""
        return [json.loads(base64.b64decode(line.split()[-1]))
                for line in self.sent.read_bytes().splitlines()
                if line.startswith(b"~hf1 ") and line.split()[2] == b"open"]

    def test_every_record_is_listed_in_its_state(self):
        sessions = self.sessions()
        self.assertEqual({name: entry["state"] for name, entry in sessions.items()},
                         {"live": "idle", "lost": "lost", "closed": "closing"})
        self.assert_has(sessions["live"], backend=BACKEND, execution_count=2)
        self.assert_has(sessions["lost"], cause="signal")

    def test_a_live_kernel_is_looked_for_where_it_was_and_its_loss_is_told(self):
        result = self.execute("live")
        self.assert_has(self.openings()[0], mode="attach", dir="/tmp/holdfast-81cc29cad7691e2b",
                        incarnation="f96f335992c5b10b")
        self.assertTrue(result["kernel"]["state_lost"], result)

    def test_an_untold_loss_is_told_once(self):
        kernel = self.execute("lost")["kernel"]
        self.assert_has(kernel, state_lost=True, cause="signal")
        self.assertIn("signal 9 (SIGKILL)", kernel["note"])
        self.assert_has(self.execute("lost")["kernel"], state_lost=False, reused=True)

    def test_a_closed_session_starts_afresh_and_clears_its_retired_kernel_away(self):
        self.assert_has(self.execute("closed")["kernel"], state_lost=False, reused=False)
        self.assertEqual([kernel["incarnation"] for kernel in self.openings()[0]["dispose"]],
                         ["ff2bbeae5a862af6"])
