import json
import os
import subprocess
import sys
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[3] / "tools"
PROGRAMS = Path(os.environ["HOLDFAST_PROGRAMS"])
sys.path.insert(0, str(TOOLS))
from benchmark.report import Row, Target, cells_of  # noqa: E402

ROWS_WITH_TARGETS = {"local": 1, "ssh": 1, "docker": 1, "cold": 1, "tool": 1, "files": 3,
                     "death": 1, "print": 2, "copy": 2, "slow-copy": 2, "tree": 2, "kernel": 1,
                     "host": 2, "checkpoint": 5, "docker-run": 1, "k8s-run": 1, "slurm": 1,
                     "trips": 4, "docker-pause": 1}
WITHOUT_PEERS = ("files", "host", "docker-run", "k8s-run", "slurm")


class Bench(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def bench(self, *arguments, programs=PROGRAMS, **environment):
        if os.environ.get("HOLDFAST_USE_MY_DOCKER") != "1":
            environment.update(DOCKER_HOST=f"unix://{self.scratch}/no-engine", DOCKER_CONTEXT="")
        return subprocess.run(
            [sys.executable, "-B", "-m", "benchmark", f"--programs={programs}", "--quick",
             *arguments],
            cwd=TOOLS, env={**os.environ, **environment}, capture_output=True, text=True)

    def test_every_target_is_measured(self):
        done = self.bench("--json")
        self.assertEqual(done.returncode, 0, done.stderr)
        rows = json.loads(done.stdout)["rows"]
        spent = [row["ours"] > 0 for row in rows if row["name"] == "cpu" and not row["verdict"]]
        self.assertEqual(spent, [True] * 4 if find_spec("execnet") else [])
        for name, count in ROWS_WITH_TARGETS.items():
            with self.subTest(name):
                judged = [row for row in rows if row["name"] == name and row["verdict"]]
                if judged[0]["verdict"] == "skipped":
                    required = name == "ssh" and os.environ.get("HOLDFAST_REQUIRE_SSH") == "1"
                    self.assertFalse(required, judged[0]["reason"])
                    self.skipTest(judged[0]["reason"])
                self.assertEqual(len(judged), count)
                for row in judged:
                    self.assertIn(row["verdict"], ("met", "missed"))
                    self.assertTrue(row["ours"] > 0 or row["unit"] == "%" or not row["target"], row)
                    self.assertEqual(row["peer"] is None,
                                     name in WITHOUT_PEERS or row["what"].startswith("Pause"))

    def test_a_row_without_its_peer_is_skipped_with_the_reason(self):
        (self.scratch / "execnet.py").write_text("raise ImportError")
        done = self.bench("cold", PYTHONPATH=str(self.scratch))
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"\| cold \|.*skipped: .* can't import execnet")

    def test_a_wrong_answer_fails_the_run(self):
        liar = self.scratch / "holdfast"
        liar.write_text(f'#!/bin/sh\nsed -u "s/x += 1/x += 2/" | "{PROGRAMS}/holdfast" "$@"\n')
        liar.chmod(0o755)
        done = self.bench("tool", programs=self.scratch)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("wanted '1', got '2'", done.stderr)

    def test_an_unknown_name_is_refused_with_the_known_ones(self):
        done = self.bench("warm")
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, "'warm'; choose from .*local, ssh")

    def test_a_target_bounds_the_ratio_or_else_the_figure(self):
        self.assertEqual(cells_of(Row("a", "s", 0.003, Target(1.25), "b", 0.0005)),
                         ["a", "3 ms", "b: 500 µs", "6", "≤ 1.25", "**missed**"])
        self.assertEqual(Row("a", "", 2, Target(2)).verdict, "met")
        self.assertEqual(Row("a", "", 2, Target(2, strict=True)).verdict, "missed")
        self.assertEqual(cells_of(Row("a", "trips", 4, Target(3.5, on_figure=True), "b", 10)),
                         ["a", "4 trips", "b: 10 trips", "0.4", "≤ 3.5 trips", "**missed**"])
