"""Runs holdfast-sim, which lies beside holdfast. Needs tests/integration/cli on PYTHONPATH."""

import json
import subprocess
from pathlib import Path

from harness import PATIENCE, PROGRAM, ProgramTest

SIM = Path(PROGRAM).with_name("holdfast-sim")
REPOSITORY = Path(__file__).resolve().parents[3]
SCENARIOS = sorted((REPOSITORY / "scenarios").glob("*.json"))
SET = {"set": "x", "to": 1}
GET = {"get": "x"}


def cell(*actions, session="a", **keys):
    return {"cell": {"session": session, "do": list(actions)}, **keys}


class SimTest(ProgramTest):
    def sim(self, *words, code=0):
        done = subprocess.run([SIM, *words], capture_output=True, cwd=self.work, timeout=PATIENCE)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        if code is not None:
            self.assertEqual(done.returncode, code, done.stdout[-3000:] + done.stderr)
        return done

    def write(self, text, name="story.json"):
        (self.work / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def scenario(self, *steps, name="a story", **settings):
        return self.write(
            json.dumps({"format": 2, "name": name, "settings": settings, "steps": steps}))

    def assert_bad(self, words, *phrases):
        """The message must name the file, which is the second word."""
        self.assert_refused(self.sim(*words, code=2), words[1], *phrases)
