"""That with_cluster keeps to itself. Slurm stands for both kinds, since it starts in a second."""

import os
import re
import signal
import subprocess
import unittest
from pathlib import Path

RIG = Path(__file__).resolve().parents[3] / "faults/rigs/with_cluster"
JOB = "sbatch --quiet --output=/dev/null --wrap 'sleep 900'"
NAME = 'basename "${HOLDFAST_TEST_CLUSTER_DIR%/*}"'


def remains(name):
    marked = [path for path in Path("/proc").glob("[0-9]*/environ") if name.encode() in read(path)]
    return [*marked, *Path("/tmp").glob(name), *Path("/sys/fs/cgroup").glob("*/" + name),
            *re.findall(re.escape(name), Path("/proc/mounts").read_text())]


def read(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


class Rig(unittest.TestCase):
    def setUp(self):
        check = subprocess.run([RIG, "--check", "slurm"], capture_output=True, text=True)
        if check.returncode == 77:
            self.skipTest(check.stdout.strip())

    def start(self, script):
        process = self.enterContext(subprocess.Popen(
            [RIG, "slurm", "sh", "-ec", f"{JOB}; srun --quiet true; {NAME}; {script}"], text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        self.addCleanup(process.kill)
        name = process.stdout.readline().strip()
        self.assertRegex(name, r"^holdfast\.cluster\.")
        self.assertTrue(remains(name))
        return process, name

    def test_two_run_at_once_and_each_ends_as_its_command_does(self):
        rigs = [self.start('read -r code; squeue --noheader --format=%i; exit "$code"')
                for _ in range(2)]
        for code, (process, name) in enumerate(rigs):
            self.assertEqual(process.communicate(f"{code}\n"), ("1\n", ""))
            self.assertEqual((process.returncode, remains(name)), (code, []))

    def test_a_signal_leaves_nothing_even_of_a_frozen_job(self):
        for number in (signal.SIGTERM, signal.SIGKILL):
            process, name = self.start("echo FROZEN >/sys/fs/cgroup/freezer/slurm_rig/freezer.state"
                                       "; echo frozen; sleep 900")
            self.assertEqual(process.stdout.readline(), "frozen\n")
            process.send_signal(number)
            # The sweeper holds stderr until it is done.
            process.communicate()
            self.assertEqual(remains(name), [])

    def test_the_command_has_its_own_network_and_copies_of_the_sysctls(self):
        process, _ = self.start("read -r _; readlink /proc/self/ns/net; ip route; "
                                "stat --file-system --format=%T /proc/sys/kernel/panic")
        network, file_system = process.communicate("\n")[0].splitlines()
        self.assertNotEqual(network, os.readlink("/proc/self/ns/net"))
        self.assertNotEqual(file_system, "proc")
