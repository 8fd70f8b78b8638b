"""When the main process of a machine leaves. The test plays the kernels' end of its socket."""
import os
import signal
import socket
import subprocess
import sys
import unittest
from pathlib import Path

TEXT = (Path(__file__).resolve().parents[2] / "protocol/backends/scripts/keeper.py").read_text()
NEVER = float("inf")


class KeeperTest(unittest.TestCase):
    """Runs a keeper in this process, a round of events at a time, on a clock that the test sets."""

    def start(self, idle):
        module = {"__name__": "keeper"}
        exec(TEXT, module)
        self.now = 0
        module["monotonic"] = lambda: self.now
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT):
            self.addCleanup(signal.signal, number, signal.getsignal(number))
        self.addCleanup(signal.set_wakeup_fd, -1)
        self.keeper = module["Keeper"]("holdfast-test-" + os.urandom(8).hex(), idle)
        self.addCleanup(self.keeper.listener.close)

    def leave_at(self):
        while events := self.keeper.selector.select(0):
            for key, _ in events:
                key.data()
        return self.keeper.leave_at()

    def join(self, pid=-1):
        link = socket.socket(socket.AF_UNIX)
        self.addCleanup(link.close)
        link.connect("\0" + self.keeper.name)
        self.leave_at()
        if not link.recv(1):
            return None
        link.sendall(b"pid %d\n" % pid)
        return link

    def end(self, link, at, words=b""):
        self.now = at
        link.sendall(words)
        link.close()
        return self.leave_at()

    def test_it_leaves_if_no_kernel_starts(self):
        for idle, expected in (("1", 30), ("500", 500), ("never", 3600)):
            self.start(idle)
            self.assertEqual(self.leave_at(), expected)

    def test_it_leaves_soon_after_the_last_idle_exit(self):
        self.start("500")
        parent, child = self.join(), self.join()
        self.assertEqual(self.end(parent, 10, b"end idle\n"), NEVER)
        self.assertEqual(self.end(child, 20, b"end idle\n"), 21)

    def test_after_any_other_end_it_stays_for_the_latest_limit(self):
        self.start("500")
        parent, child = self.join(), self.join()
        self.end(parent, 10)
        self.assertEqual(self.end(child, 20, b"end idle\n"), 510)
        self.assertEqual(self.end(self.join(), 30, b"limit None\nend timeout\n"), NEVER)
        self.assertEqual(self.end(self.join(), 40, b"limit 7.5\nend exit\n"), 47.5)

    def test_sigterm_is_passed_on_and_waits_for_the_kernels_and_admits_no_more(self):
        self.start("never")
        supervisor = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
        self.addCleanup(supervisor.stdin.close)
        link = self.join(supervisor.pid)
        self.leave_at()
        self.keeper.end()
        self.assertEqual(supervisor.wait(), -signal.SIGTERM)
        self.assertIsNone(self.join())
        self.assertEqual(self.leave_at(), NEVER)
        self.assertEqual(self.end(link, 3), 3)
        self.assertEqual(self.keeper.run(), 143)

    def test_only_its_own_machines_savers_hold_it(self):
        self.start("1")
        code = "open('/proc/self/comm', 'wb', 0).write(b'holdfast-saver'); input('\\n')"
        for name in ("another", self.keeper.name):
            with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE,
                                  env=dict(os.environ, HOLDFAST_KEEPER=name)) as saver:
                saver.stdout.readline()
                self.assertEqual(self.keeper.is_saving(), name != "another")
                saver.communicate(b"\n")


if __name__ == "__main__":
    unittest.main()
