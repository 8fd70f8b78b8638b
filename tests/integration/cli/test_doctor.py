"""`holdfast doctor`, on backends that work and on ones that are broken in each way."""

import signal
import subprocess

from harness import PATIENCE, PYTHON, ProgramTest, wait_until


class Doctor(ProgramTest):
    def setUp(self):
        super().setUp()
        self.env["TMPDIR"] = str(self.remote)

    def doctor(self, *flags):
        return self.holdfast("doctor", "--python", PYTHON, *flags)

    def script(self, text):
        path = self.work / "script"
        path.write_text("#!/bin/sh\n" + text)
        path.chmod(0o700)
        return path

    def assert_fails(self, done, check, advice):
        self.assertEqual(done.returncode, 3, done.stdout + done.stderr)
        self.assertRegex(done.stdout, f"FAILED +{check} .*\n +To fix: .*{advice}")
        self.assertEqual(done.stdout.count("FAILED"), 1, done.stdout)

    def test_a_healthy_backend_is_described_and_nothing_is_left(self):
        version = subprocess.check_output([PYTHON, "-V"], text=True).split()[1]
        for wire in ("stream", "files"):
            done = self.doctor("--wire", wire)
            self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
            for row in (f"Python +{version}", f"Writable directory +{self.remote}\n", "Can detach",
                        r"Round trip +[\d.]+ ms"):
                self.assertRegex(done.stdout, "ok +" + row)
            self.assertEqual(list(self.remote.iterdir()), [])
            self.assertFalse(self.state.exists())

    def test_the_users_sessions_are_untouched(self):
        self.exec_json("x = 41", "--session", "doctor")
        self.assertEqual(self.doctor().returncode, 0)
        self.assertEqual(self.exec_json("x", "--session", "doctor")["value"], "41")

    def test_an_unreachable_backend_is_told(self):
        self.assert_fails(self.doctor("--backend", "cmd:/no/such/program"), "Backend", "prefix")

    def test_a_missing_python_is_told(self):
        self.assert_fails(self.holdfast("doctor", "--python", "/no/python"), "Python", "--python")

    def test_a_missing_working_directory_is_not_blamed_on_python(self):
        self.assert_fails(self.doctor("--cwd", "/no/folder"), "Working directory", "--cwd")

    def test_nowhere_to_write_is_told(self):
        self.assert_fails(self.doctor("--remote-dir", "/dev/null/x"), "Writable directory",
                          "--remote-dir")

    def test_an_unusable_state_directory_is_told(self):
        self.assert_fails(self.doctor("--state-dir", "/dev/null/x"), "State directory",
                          "--state-dir")

    def test_a_python_that_cannot_fork_is_told(self):
        (self.work / "sitecustomize.py").write_text("import os; del os.fork")
        python = self.script(f'PYTHONPATH={self.work} exec {PYTHON} "$@"')
        self.assert_fails(self.holdfast("doctor", "--python", python), "Can detach", "processes")

    def test_a_backend_that_kills_what_a_command_left_is_told(self):
        # Each kernel notes its processes, and the next command kills them.
        (self.work / "sitecustomize.py").write_text(
            "import os\nos.register_at_fork(after_in_child=lambda: "
            "print(os.getpid(), file=open('pids', 'a'), flush=True))")
        prefix = self.script("if [ -e pids ] && mkdir killed; then kill -9 $(cat pids); fi\n"
                             f'PYTHONPATH={self.work} exec "$@"')
        self.assert_fails(self.doctor("--backend", f"cmd:{prefix}"), "Can detach", "background")

    def test_ctrl_c_on_a_silent_backend_leaves_nothing(self):
        prefix = self.script("touch begun; exec cat >/dev/null")
        process = self.spawn("doctor", "--backend", f"cmd:{prefix}")
        wait_until((self.work / "begun").exists, "the backend has been tried")
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(PATIENCE), 130)
        self.assertEqual(list(self.remote.iterdir()), [])
