"""Gives each test the checkout's package, and a host with private directories."""

import importlib
import os
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
PACKAGE = CHECKOUT / "tools/python"
PROGRAM = os.environ.setdefault("HOLDFAST_PROGRAM", str(CHECKOUT / "build/holdfast"))
PYTHON = "/usr/bin/python3" if os.path.exists("/usr/bin/python3") else sys.executable
# Only a test that is failing waits this long.
PATIENCE = 90
# A cell that prints a line, and goes on once the test has made the file `go`.
HOLD = """import os, time
print('held', flush=True)
while not os.path.exists('go'): time.sleep(0.01)
"""

sys.path.insert(0, str(PACKAGE))
holdfast = importlib.import_module("holdfast")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


class HostTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="hf-py-")
        self.addCleanup(directory.cleanup)
        self.root = Path(directory.name).resolve()
        config = self.root / "holdfast/config.toml"
        config.parent.mkdir()
        config.write_text(f'python = "{PYTHON}"\ncwd = "{self.root}"\nidle_timeout = 300\n'
                          f'remote_dir = "{self.root}/far"\nstate_dir = "{self.root}/state"\n'
                          f'checkpoint_dir = "{self.root}/checkpoints"\n')
        self.config = config
        self.env = {**os.environ, "XDG_CONFIG_HOME": str(self.root), "PYTHONPATH": str(PACKAGE),
                    "PYTHONDONTWRITEBYTECODE": "1"}
        self.host = self.new_host()

    def new_host(self, **settings):
        host = holdfast.Host(config=self.config, **settings)
        self.addCleanup(host.close)
        return host

    def session(self, name=None, **options):
        session = holdfast.Session(name, **{"host": self.host, **options})
        self.addCleanup(session.close)
        return session

    def release(self):
        (self.root / "go").touch()

    def script(self, code, python=sys.executable):
        done = subprocess.run([python, "-c", code], env=self.env, cwd=self.root, text=True,
                              capture_output=True, timeout=PATIENCE)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def assert_kept(self, result, value):
        self.assertEqual((result.status, result.value, result.kernel.reused,
                          result.kernel.state_lost), ("success", value, True, False), result)
