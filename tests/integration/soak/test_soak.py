"""The short soak. Its parts do their own checking, of events and counts."""

import shlex
import shutil
from pathlib import Path

from replaying import PROGRAM, ReplayTest


class SoakTest(ReplayTest):
    def soak(self, part):
        output, _ = self.finish(self.start("soak", "--short", part), 0)
        self.assertIn("1 held, 0 failed, 0 skipped", output)


class Command(SoakTest):
    def test_an_unknown_part_is_refused_with_the_names_of_the_others(self):
        _, errors = self.finish(self.start("soak", "kernel"), 2)
        self.assertIn("faults-docker", errors)

    def test_a_host_that_loses_kernels_fails_the_soak(self):
        host = self.folder / "holdfast"
        real = shlex.quote(str(Path(PROGRAM).with_name("holdfast")))
        host.write_text(f'#!/bin/sh\nexec {real} "$@" --idle-timeout=0.001\n')
        host.chmod(0o700)
        program = shutil.copy(PROGRAM, self.folder)
        output, _ = self.finish(self.start("soak", "--short", "kernels", program=program), 1)
        self.assertIn("FAILED  all run another cell at once", output)
        self.assertIn('"cause":"idle"', output)


class Local(SoakTest):
    def test_kernels_that_start_at_once_all_answer(self):
        self.soak("kernels")

    def test_a_host_without_descriptors_says_so_and_loses_nothing(self):
        self.soak("descriptors")

    def test_thousands_of_cells_leave_no_descriptor_or_file(self):
        self.soak("cells")

    def test_cell_numbers_pass_six_digits_on_both_wires(self):
        self.soak("numbers")

    def test_a_bad_neighbour_holds_up_no_other_session(self):
        self.soak("neighbours")


class Ssh(SoakTest):
    target = "ssh"

    def test_kernels_that_start_at_once_all_answer_through_a_default_sshd(self):
        self.soak("kernels-ssh")

    def test_a_bad_neighbour_on_the_same_connection_holds_up_no_other_session(self):
        self.soak("neighbours-ssh")

    def test_busy_sessions_keep_the_promises_under_faults(self):
        self.soak("faults-ssh")


class Docker(SoakTest):
    target = "docker"

    def test_busy_sessions_keep_the_promises_under_faults(self):
        self.soak("faults-docker")
