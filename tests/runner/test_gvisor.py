"""Kernels inside a real gVisor sandbox, whose SO_PEERCRED names the caller and not its peer."""
import os
import shutil
import subprocess
import sys
import tempfile
import unittest

from wire import PATIENCE, PROGRAMS, Log, RunnerTest, cell_terms, document, packs

INSIDE = "HOLDFAST_TEST_IN_GVISOR" in os.environ
# Another user of the sandbox asks whatever listens at the kernel's abstract name for its tools.
OTHER_USER = r'''
import os, socket, marshal
child = os.fork()
if not child:
    os.setuid(65534)
    stranger = socket.socket(socket.AF_UNIX)
    stranger.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    request = marshal.dumps(("tools", 1))
    try:
        stranger.connect("\0holdfast-%s")
        stranger.sendall(b"\xfehf1" + len(request).to_bytes(4, "big") + request)
        os._exit(bool(stranger.recv(1)))
    except OSError:
        os._exit(0)
os.waitpid(child, 0)[1]
'''
SUITES = ["test_gvisor.Inside", "test_ending.LastOutput", "test_ending.PerCall",
          "test_ending.OrderlyEnd.test_dispose_lets_the_worker_finish",
          "test_ending.OrderlyEnd.test_a_worker_that_is_stuck_in_c_is_killed_after_sigterm",
          "test_once.NowhereToWriteStream.test_tools_work",
          "test_death.Stream.test_an_interrupt_keeps_the_state",
          "test_death.Files.test_a_timeout_kills_all_descendants"]

if INSIDE:
    class Inside(RunnerTest):
        def test_another_user_is_not_served_by_a_kernel(self):
            self.assertEqual(self.value(OTHER_USER % self.kernel.hello["incarnation"]), "0")

        def test_another_user_is_not_served_by_a_process_without_a_directory(self):
            kernel = self.prepare({"mode": "once", "remote_dir": None})
            kernel.log = Log(1)
            terms = cell_terms(1, OTHER_USER % kernel.request["id"])
            kernel.link = kernel.open(kernel.request, packs() + document("cell", terms, 1))
            self.assertEqual(kernel.finish().value, "0")


class Sandbox(unittest.TestCase):
    def test_kernels_work_in_it(self):
        if not shutil.which("runsc"):
            self.skipTest("gVisor's runsc is not installed")
        with tempfile.TemporaryDirectory() as root:
            start = ["runsc", "--root", root, "--network=none", "--ignore-cgroups", "do"]
            trial = subprocess.run([*start, "/bin/true"], capture_output=True, text=True)
            if trial.returncode:
                self.skipTest(f"runsc can't run here: {trial.stderr.strip()[-200:]}")
            inside = subprocess.run(
                [*start, "env", "HOLDFAST_TEST_IN_GVISOR=1", f"HOLDFAST_TEST_PROGRAMS={PROGRAMS}",
                 sys.executable, "-B", "-m", "unittest", *SUITES],
                capture_output=True, text=True, timeout=10 * PATIENCE)
        self.assertEqual(inside.returncode, 0, inside.stdout + inside.stderr)
