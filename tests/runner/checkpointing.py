"""The host's side of docs/checkpoint-wire.md, for the runner's tests."""
import json
import os
from pathlib import Path

from operating import OperationTest
from wire import PATIENCE, document, embedded, is_running, wait_until

# An object whose saving or loading runs the given statement.
ACTS = """
class Acts:
    def __init__(self, saving="", loading=""):
        self.saving, self.loading = saving, loading
    def __reduce__(self):
        exec(self.saving)
        return exec, (self.loading, {})
"""
SLEEP = "import time; time.sleep(1000)"
KILL = "import os; os.kill(os.getpid(), 9)"
# It computes a little, so that it does not count as blocked.
AWAIT_GO = ("import os, time\nopen('began', 'w').close()\n"
            "while not os.path.exists('go'): time.sleep(0.01); sum(range(20_000))")


class CheckpointTest(OperationTest):
    def setUp(self):
        super().setUp()
        self.store = self.root / "store"
        self.setting = {"id": os.urandom(8).hex(), "dir": str(self.store), "beside": str(self.base),
                        "max_bytes": 1 << 31}
        self.folder = self.store / ("holdfast-checkpoint-" + self.setting["id"])

    def spawn(self, *arguments, **options):
        kernel = super().spawn(*arguments, **options)
        self.addCleanup(self.close, kernel)
        kernel.send(document("pack", embedded("checkpoints_pack"), 0, 10))
        return kernel

    def close(self, kernel):
        kernel.dispose(dispose=[{**kernel.address(), "checkpoint": self.setting}])

    def cell(self, code, **terms):
        return self.kernel.run(code, checkpoint=self.setting, **terms)

    def value(self, code, kernel=None, **terms):
        return super().value(code, kernel, checkpoint=self.setting, **terms)

    def crash(self):
        self.assertEqual(self.cell(KILL).status, "died")

    def begin_restore(self, ended=0, seconds=PATIENCE, of=None, values=0, clean=False, **options):
        """Replaces `self.kernel` with its successor."""
        arguments = {"kernel": (of or self.kernel).hello["incarnation"], "ended": ended,
                     "values": values, "seconds": seconds, "clean": clean}
        self.kernel = self.spawn(**options)
        return self.begin("restore", arguments, terms={"checkpoint": self.setting})

    def restore(self, *arguments, **options):
        return json.loads(self.output_of(self.begin_restore(*arguments, **options)))

    def lost(self, answer):
        return {entry["name"]: entry["reason"] for entry in answer["lost"]}

    def manifest(self):
        try:
            return json.loads((self.folder / "manifest").read_bytes().partition(b"\n")[2])
        except FileNotFoundError:
            return {}

    def savers(self):
        """Those of this test's kernels, which all work in its directory."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if ((process / "comm").read_text() == "holdfast-saver\n"
                        and (process / "cwd").resolve() == self.cwd and is_running(process.name)):
                    found.append(int(process.name))
            except OSError:
                pass
        return found

    def await_save(self):
        wait_until(lambda: self.manifest().get("cells") == self.kernel.log.count
                   and self.manifest()["kernel"] == self.kernel.hello["incarnation"]
                   and not self.savers())
