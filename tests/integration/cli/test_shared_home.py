"""Machines that share a state directory, and each use `local`. A machine is a set of namespaces."""

import json
import os
import shutil
import subprocess
import unittest
import uuid

from harness import PATIENCE, PYTHON, ProgramTest

UNSHARE = ["unshare", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child",
           *([] if os.geteuid() == 0 else ["--map-root-user"])]
# How version 0.1.0 ended the name of each record for `local`.
RELEASED_LOCAL = "e0e3c5e003ed0006"
# The first process of a machine. It runs each line of its stdin as a command.
INIT = """
import json, socket, subprocess, sys
name, files = sys.argv[1:]
socket.sethostname(name)
for source, place in (("id", "/etc/machine-id"), ("boot", "/proc/sys/kernel/random/boot_id"),
                      ("cards", "/sys/class/net")):
    subprocess.run(["mount", "--bind", f"{files}/{source}", place], check=True)
print(flush=True)
for line in sys.stdin:
    done = subprocess.run(json.loads(line), stdin=subprocess.DEVNULL, capture_output=True,
                          text=True)
    print(json.dumps([done.returncode, done.stdout, done.stderr]), flush=True)
"""


class Machine:
    def __init__(self, test, name, machine_id="0" * 32, card=None):
        self.test = test
        files = test.root / uuid.uuid4().hex
        (files / "cards").mkdir(parents=True)
        (files / "id").write_text(machine_id + "\n")
        (files / "boot").write_text(f"{uuid.uuid4()}\n")
        if card:
            (files / "cards/eth0/device").mkdir(parents=True)
            (files / "cards/eth0/address").write_text(card + "\n")
            (files / "cards/eth0/addr_assign_type").write_text("0\n")
        self.init = test.enterContext(subprocess.Popen(
            [*UNSHARE, PYTHON, "-c", INIT, name, files], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, cwd=test.work, env=test.env, text=True))
        if not self.init.stdout.readline():
            raise unittest.SkipTest("this system allows no namespaces to stand for a machine")

    def run(self, argv):
        print(json.dumps(list(map(str, argv))), file=self.init.stdin, flush=True)
        return subprocess.CompletedProcess(argv, *json.loads(self.init.stdout.readline()))

    def holdfast(self, *words):
        return self.run(self.test.argv(words))

    def cell(self, code, session="s"):
        """The value, and the cause of a loss."""
        result = json.loads(self.holdfast("exec", "--json", "--session", session, code).stdout)
        return result.get("value", result.get("error")), result["kernel"].get("cause")

    def sessions(self):
        listing = json.loads(self.holdfast("sessions", "--json").stdout)["sessions"]
        return [(entry["session"], entry["state"], entry.get("machine")) for entry in listing]

    def rename(self, name):
        self.run([PYTHON, "-c", f"import socket; socket.sethostname({name!r})"]).check_returncode()

    def power_off(self):
        self.init.stdin.close()
        self.init.wait(PATIENCE)


@unittest.skipUnless(shutil.which("unshare"), "unshare is missing")
class SharedHome(ProgramTest):
    def store_as_released(self):
        """Leaves the records as version 0.1.0 wrote them."""
        for path in list((self.state / "records").iterdir()):
            record = {**json.loads(path.read_text()), "format": 1, "context": ""}
            path.unlink()
            path.with_name(f"{path.name.rpartition('-')[0]}-{RELEASED_LOCAL}").write_text(
                json.dumps(record, separators=(",", ":")))
        shutil.rmtree(self.state / "machines")

    def test_two_nodes_with_one_machine_id_have_separate_kernels(self):
        one, two = Machine(self, "one"), Machine(self, "two")
        self.assertEqual(one.cell("x = 1; x"), ("1", None))
        self.assertEqual(two.cell("seen = 'x' in globals(); x = 2; seen"), ("False", None))
        self.assertEqual([one.cell("x"), two.cell("x")], [("1", None), ("2", None)])
        self.assertEqual(one.sessions(), [("s", "idle", None), ("s", "elsewhere", "two")])

        for flags in (["--session", "s"], ["--all"]):
            closed = one.holdfast("close", *flags)
            self.assertEqual(closed.returncode, 0, closed.stderr)
            self.assertIn("local to two", closed.stderr)
        self.assertEqual((two.cell("x"), two.sessions()), (("2", None), [("s", "idle", None)]))
        self.assert_prints(two.holdfast("close", "--all"), "closed 1 kernel\n")
        self.assertEqual([*self.remote.iterdir(), *(self.state / "records").iterdir()], [])

    def test_two_machines_with_one_name_have_separate_kernels(self):
        one, two = Machine(self, "localhost"), Machine(self, "localhost", "1" * 32)
        one.cell("x = 1")
        self.assertEqual([two.cell("'x' in globals()"), one.cell("x")],
                         [("False", None), ("1", None)])

    def test_a_reboot_is_a_restart_only_for_that_machine(self):
        one, two = Machine(self, "one"), Machine(self, "two")
        one.cell("x = 1")
        two.cell("x = 2")
        one.power_off()
        self.assertEqual([Machine(self, "one").cell("3"), two.cell("x")],
                         [("3", "restart"), ("2", None)])

    def test_a_renamed_machine_keeps_its_kernels_and_still_knows_a_reboot(self):
        laptop = Machine(self, "home")
        laptop.cell("x = 1")
        laptop.rename("office")
        self.assertEqual(laptop.cell("x"), ("1", None))
        self.assertEqual(Machine(self, "home").cell("'x' in globals()"), ("False", None))
        laptop.power_off()
        self.assertEqual(Machine(self, "office").cell("2"), ("2", "restart"))

    def test_a_machine_that_boots_under_a_new_name_is_known_by_its_network_card(self):
        laptop = Machine(self, "home", card="02:00:00:00:00:01")
        laptop.cell("x = 1")
        laptop.power_off()
        # The system under the namespaces has not booted since, so the note is made older instead.
        os.utime(next((self.state / "machines").iterdir()), (0, 0))
        self.assertEqual(Machine(self, "other", card="02:00:00:00:00:02").cell("2"), ("2", None))
        self.assertEqual(Machine(self, "cafe", card="02:00:00:00:00:01").cell("3"),
                         ("3", "restart"))

    def test_released_records_stay_with_the_machines_that_have_their_kernels(self):
        one, two = Machine(self, "one"), Machine(self, "two")
        one.cell("x = 1", "a")
        two.cell("x = 2", "b")
        self.store_as_released()
        self.assertEqual(one.sessions(), [("a", "idle", None), ("b", "elsewhere", None)])
        self.assertEqual(one.cell("'x' in globals()", "b"), ("False", None))
        self.assertEqual(one.cell("x", "a"), ("1", None))
        self.assert_prints(one.holdfast("close", "--all"), "closed 2 kernels\n")
        self.assertEqual(two.cell("x", "b"), ("2", None))

    def test_a_released_record_from_before_a_reboot_is_a_restart(self):
        machine = Machine(self, "one")
        machine.cell("x = 1")
        machine.power_off()
        self.store_as_released()
        self.assertEqual(Machine(self, "one").cell("2"), ("2", "restart"))
