"""Stopping a cell and coming back to one: Ctrl-C, `interrupt` and `wait`."""

import json
import os
import signal

from harness import PATIENCE, LineReader, ProgramTest, until_exists, wait_until

READY = "x = 41; print('ready', flush=True)\n"
# Notes each interrupt in the file `hits`, and goes on until the test makes `go`.
RESIST = ("import signal\n"
          "signal.signal(signal.SIGINT, lambda *_: print('hit', file=open('hits', 'a')))\n")
STUBBORN = RESIST + READY + until_exists("go")


class CellTest(ProgramTest):
    def start(self, code, *flags):
        process = self.spawn("exec", *flags, code)
        self.assertEqual(LineReader(process.stdout).line(), "ready")
        return process

    def orphan(self, code, *flags):
        process = self.start(code, *flags)
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 143)

    def wait_until_hit(self):
        wait_until((self.work / "hits").exists, "the cell has been interrupted")

    def release(self):
        (self.work / "go").touch()


class CtrlC(CellTest):
    def test_a_cell_that_goes_on_is_announced_and_may_finish(self):
        process = self.start(STUBBORN + "x += 1", "--session", "my fit")
        os.killpg(process.pid, signal.SIGINT)
        self.assertRegex(LineReader(process.stderr).line(),
                         "still running.*holdfast interrupt --force --session 'my fit'$")
        self.release()
        process.wait(PATIENCE)
        self.assertEqual((self.work / "hits").read_text(), "hit\n")
        self.assert_prints(self.holdfast("exec", "--session", "my fit", "x"), "42\n")

    def test_a_second_one_leaves_the_cell_running(self):
        process = self.start(STUBBORN + "x += 1")
        os.killpg(process.pid, signal.SIGINT)
        self.wait_until_hit()
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(process.wait(PATIENCE), 130)
        self.assertRegex(process.stderr.read().decode(), "left without the result.*holdfast wait")
        self.release()
        self.assert_prints(self.holdfast("exec", "x"), "42\n")

    def test_a_grace_ends_a_cell_that_goes_on(self):
        for grace in ("0", "200ms"):
            with self.subTest(grace):
                process = self.start(STUBBORN, "--interrupt-grace", grace)
                os.killpg(process.pid, signal.SIGINT)
                self.assertEqual(process.wait(PATIENCE), 130)
                self.assertIn(b"killed", process.stderr.read())
                self.assert_prints(self.holdfast("exec", "'x' in globals()"), "False\n")

    def test_the_repl_says_how_to_force_a_cell_that_goes_on(self):
        process = self.spawn("repl")
        process.stdin.write(f"exec({STUBBORN!r})\n".encode())
        process.stdin.flush()
        self.assertEqual(LineReader(process.stdout).line(), "ready")
        os.killpg(process.pid, signal.SIGINT)
        self.assertIn("holdfast interrupt --force", LineReader(process.stderr).line())
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(process.wait(PATIENCE), 130)

    def test_without_a_reader_exec_and_repl_leave_a_cell_that_goes_on(self):
        code = (RESIST + READY + "import os, time\n"
                "while not os.path.exists('go'): print('more'); time.sleep(0.05)")
        processes = [self.spawn("exec", "--session", "exec", code),
                     self.spawn("repl", "--session", "repl")]
        processes[1].stdin.write(f"exec({code!r})\n".encode())
        processes[1].stdin.flush()
        for process in processes:
            self.assertEqual(LineReader(process.stdout).line(), "ready")
            process.stdout.close()
        for process in processes:
            self.assertEqual(process.wait(PATIENCE), 141)
            self.assertIn(b"may still be running", process.stderr.read())
        self.release()
        for session in ("exec", "repl"):
            self.assert_prints(self.holdfast("exec", "--session", session, "x"), "41\n")


class Interrupt(CellTest):
    def test_it_stops_the_cell_of_another_process_and_keeps_the_state(self):
        process = self.start(READY + until_exists("go"))
        self.assert_prints(self.holdfast("interrupt"), "asked the cell to stop\n")
        self.assertEqual(process.wait(PATIENCE), 130)
        self.assert_prints(self.holdfast("exec", "x"), "41\n")

    def test_force_kills_the_cell_of_another_process(self):
        process = self.start(STUBBORN, "--child", "c")
        self.assert_prints(self.holdfast("interrupt", "--child", "c", "--force"),
                           "killed the cell and its kernel\n")
        self.assertEqual(process.wait(PATIENCE), 130)
        self.assert_prints(self.holdfast("exec", "--child", "c", "'x' in globals()"), "False\n")

    def test_an_orphan_is_only_asked_until_force_and_the_loss_is_told(self):
        self.orphan(STUBBORN)
        self.assert_prints(self.holdfast("interrupt"), "asked the cell to stop\n")
        self.wait_until_hit()
        self.assert_prints(self.holdfast("interrupt", "--force"),
                           "killed the cell and its kernel\n")
        result = self.exec_json("'x' in globals()")
        self.assert_has(result, value="False")
        self.assert_has(result["kernel"], state_lost=True, cause="interrupt")

    def test_an_idle_kernel_is_left_alone_even_by_force(self):
        self.holdfast("exec", "x = 41")
        self.assert_prints(self.holdfast("interrupt", "--force"), "no cell is running\n")
        self.assert_prints(self.holdfast("exec", "x"), "41\n")

    def test_a_cell_on_another_backend_is_pointed_out(self):
        self.orphan(READY + until_exists("go"), "--backend", "cmd:env")
        for command in ("interrupt", "wait"):
            self.assertIn(f"holdfast {command} --backend 'cmd:env'", self.holdfast(command).stderr)

    def test_a_cell_out_of_reach_is_not_taken_for_none(self):
        gate = self.work / "gate"
        gate.write_text('#!/bin/sh\n[ -e down ] && exit 255\nexec "$@"\n')
        gate.chmod(0o700)
        flags = ["--backend", f"cmd:{gate}"]
        self.orphan(READY + until_exists("go"), *flags)
        (self.work / "down").touch()
        self.addCleanup((self.work / "down").unlink)
        done = self.holdfast("interrupt", *flags, "--connect-timeout", "1", "--reconnect-grace=0")
        self.assert_prints(done, "", code=3)
        self.assertIn("could not be reached", done.stderr)

    def test_serve_takes_force(self):
        server = self.serve()
        cell = server.start(STUBBORN, stream=True)
        server.incoming("output")
        self.assertEqual(server.call("interrupt", session="s"), {"interrupted": True})
        self.wait_until_hit()
        self.assertEqual(server.call("wait", session="s", wait="100ms")["status"], "running")
        self.assertEqual(server.call("interrupt", session="s", force=True), {"interrupted": True})
        result = server.result(cell)
        self.assert_has(result, status="interrupted")
        self.assert_has(result["kernel"], state_lost=True, cause="interrupt")
        refusal = server.response(server.send("interrupt", session="s", force="yes"))
        self.assertIn("'force' must be true or false", refusal["error"]["message"])


class Wait(CellTest):
    def test_it_prints_an_orphans_whole_output_and_value_as_exec_would(self):
        self.orphan(READY + until_exists("go") + "print('ab ' * 99999); print('\\n--- stderr ---')"
                    "; os.write(2, b'warned\\n'); x")
        self.release()
        done = self.holdfast("wait")
        self.assert_prints(done, "ready\n" + "ab " * 99999 + "\n\n--- stderr ---\n41\n")
        self.assertEqual(done.stderr, "warned\n")

    def test_the_exit_code_and_the_json_are_those_of_exec(self):
        self.holdfast("exec", "print('out'); 1 / 0")
        done = self.holdfast("wait")
        self.assert_prints(done, "out\n", code=1)
        self.assertEqual(done.stderr.count("ZeroDivisionError"), 1)
        done = self.holdfast("wait", "--json")
        self.assertEqual((done.returncode, done.stderr), (1, ""))
        self.assert_has(json.loads(done.stdout), error_code="exception")

    def test_without_a_cell_it_fails_and_says_so(self):
        done = self.holdfast("wait")
        self.assert_prints(done, "", code=1)
        self.assertIn("no cell", done.stderr)

    def start_waiting(self):
        trace = self.root / "trace"
        process = self.spawn("wait", "--trace", trace)
        wait_until(lambda: trace.exists() and "wait_received" in trace.read_text(), "it waits")
        return process

    def test_it_gets_the_result_of_a_cell_that_another_process_runs(self):
        self.start(READY + until_exists("go") + "'ended'")
        process = self.start_waiting()
        self.release()
        self.assertEqual((process.wait(PATIENCE), process.stdout.read()), (0, b"ready\n'ended'\n"))

    def test_ctrl_c_ends_only_the_wait(self):
        self.orphan(READY + until_exists("go") + "'ended'")
        process = self.start_waiting()
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(process.wait(PATIENCE), 130)
        self.release()
        self.assert_prints(self.holdfast("wait"), "ready\n'ended'\n")
